// Functions and calls. A public function that nothing calls and that returns nothing is a kernel.
#include "codegen/lower/lowering.h"

#include "codegen/lower/partitions.h"
#include "codegen/lower/residency.h"
#include "codegen/lower/tensor_memory.h"
#include "codegen/lower/tma.h"
#include "dialects/tt/functions.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

static Type signature_of(Op function) {
  return mlirTypeAttrGetValue(tt_func_function_type(function));
}

bool is_kernel(Op function, bool is_called) {
  return exists(op_body(function, 0)) && function_is_public(function) && !is_called &&
         mlirFunctionTypeGetNumResults(signature_of(function)) == 0;
}

static void describe_launch(Lowering *l, Op kernel) {
  const Emitter *e = l->e;
  Context context = e->b.context;
  const int32_t threads = e->plan.warps * WARP_SIZE, cluster[] = {e->cluster_blocks, 1, 1};
  op_set_attr(kernel, "nvvm.kernel", attr_unit(context));
  op_set_attr(kernel, "nvvm.reqntid", attr_i32_array(context, &threads, 1));
  if (e->cluster_blocks > 1)
    op_set_attr(kernel, "nvvm.cluster_dim", attr_i32_array(context, cluster, COUNT_OF(cluster)));
  if (e->plan.launch_registers)
    op_set_attr(kernel, "nvvm.maxnreg", attr_i32(context, e->plan.launch_registers));
  else if (e->plan.warps > e->threads.warps)
    op_set_attr(kernel, "nvvm.maxnreg", op_attr(e->module, MAX_REGISTERS_ATTRIBUTE));
  op_set_attr(e->module, TOTAL_WARPS_ATTRIBUTE,
              e->plan.warps > e->threads.warps ? attr_i32(context, e->plan.warps) : NO_ATTR);
}

// --inline cannot put a function with early returns into a loop, but LLVM can. One that calls
// others is left, lest the copies multiply.
static bool is_left_to_inline(Arena *arena, Op function) {
  if (attr_int_or(op_attr(function, "noinline"), 0) || !exists(next_block(op_body(function, 0))))
    return false;
  Ops ops = ops_under(arena, function);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_CALL) return false;
  return true;
}

void declare_function(Lowering *l, Op function, bool is_called) {
  Context context = l->e->b.context;
  Types results = carried_types(l, function_results(l->arena, signature_of(function)));
  bool has_body = exists(op_body(function, 0));
  bool is_entry = is_kernel(function, is_called);
  Types parameters = is_entry ? kernel_parameter_types(l, function)
                              : carried_types(l, function_inputs(l->arena, signature_of(function)));
  for (int i = 0; is_entry && i < SCRATCH_PARAMETERS; i++)
    PUSH(l->arena, parameters, l->e->global_pointer);

  Op lowered = emit_declaration(l->e, tt_func_sym_name(function), results, parameters);
  map_put(&l->functions, function.ptr, lowered.ptr);
  mlirOperationSetLocation(lowered, op_loc(function));
  if (!has_body) return;
  append_block(op_region(lowered, 0), parameters, op_loc(function));
  if (is_entry) {
    describe_launch(l, lowered);
    declare_tensor_maps(l, function, lowered);
    return;
  }
  op_set_attr(lowered, "convergent", attr_unit(context));
  if (is_left_to_inline(l->arena, function))
    op_set_attr(lowered, "always_inline", attr_unit(context));
  if (is_called) op_set_attr(lowered, "linkage", attr_parse(context, "#llvm.linkage<internal>"));
}

void lower_function(Lowering *l, Op function) {
  Emitter *e = l->e;
  Block entry = op_body((Op){map_get(&l->functions, function.ptr)}, 0);
  if (!exists(entry)) return;
  emit_enter_function(e, entry);
  l->last_multiply = NO_OP;
  set_threads(l, function_threads(function));
  e->b.loc = op_loc(function);
  bool is_entry = exists(op_attr(block_parent(entry), "nvvm.kernel"));
  begin_tensor_memory(l, function);
  if (is_entry) begin_workers(l, function);
  Values arguments =
      is_entry ? emit_kernel_parameters(l, function) : block_arguments(l->arena, entry);
  Values results = lower_region(l, tt_func_body(function), arguments);
  end_tensor_memory(l);
  if (is_entry) end_workers(l);
  if (results.count > 1) results.at[0] = emit_struct(e, results);
  emit(e, (Instruction){LLVM_RETURN, .operands = values_slice(results, 0, results.count > 0)});
  int blocks = settle_resident_blocks(l, function);
  if (blocks && is_entry)
    op_set_attr(block_parent(entry), "nvvm.minctasm", attr_i32(e->b.context, blocks));
}

void lower_call(Lowering *l, Op op) {
  Values results = op_results(l->arena, op);
  Values arguments = carried(l, tt_call_operands(l->arena, op));
  Types returned = carried_types(l, types_of(l->arena, results));
  set_carried(l, results, emit_call(l->e, tt_call_callee(op), returned, arguments));
}
