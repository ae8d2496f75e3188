#include "passes/ttir/required.h"

#include "ir/types.h"
#include "passes/list.h"

bool run_required_rewrites(PassRun *run) {
  return pass_call(run, &rewrite_tensor_pointer_pass) &&
         pass_call(run, &rewrite_tensor_descriptor_pass) &&
         pass_call(run, &decompose_scaled_dot_pass);
}

bool run_late_rewrites(PassRun *run) {
  return pass_call(run, &lower_tma_pass) && pass_call(run, &decompose_scaled_dot_pass) &&
         pass_call(run, &await_products_pass);
}

bool check_before_layouts(const PassRun *run, Op op) {
  bool has_layout = exists(encoding_of(result_type(op, 0)));
  for (int i = 0; i < operand_count(op); i++)
    has_layout |= exists(encoding_of(operand_type(op, i)));
  return !has_layout ||
         op_error(op, "has a layout already; --%s must run before layouts are chosen",
                  run->pass->flag);
}
