#include "compiler/parameters.h"

#include "ir/attrs.h"

#include <mlir-c/Dialect/LLVM.h>

enum { ALL_SCRATCH_PARAMETERS = 2 };

int scratch_parameter_count(const char *option) {
  if (!option) return ALL_SCRATCH_PARAMETERS;
  int count = *option - '0';
  return count >= 0 && count <= ALL_SCRATCH_PARAMETERS && !option[1] ? count : -1;
}

static bool drop_last_parameter(Arena *arena, Op kernel) {
  Block entry = op_body(kernel, 0);
  int count = argument_count(entry) - 1;
  if (count < 0 || is_used(block_argument(entry, count)))
    return loc_error(op_loc(kernel), "the kernel needs a scratch parameter that "
                                     "--scratch-parameters leaves out");
  mlirBlockEraseArgument(entry, count);
  Types types = types_of(arena, block_arguments(arena, entry));
  Type signature =
      mlirLLVMFunctionTypeGet(mlirLLVMVoidTypeGet(op_context(kernel)), count, types.at, false);
  op_set_attr(kernel, "function_type", attr_type(signature));

  Attr each = op_attr(kernel, "arg_attrs");
  Attr *kept = NEW(arena, Attr, count);
  for (int i = 0; i < count; i++) kept[i] = attr_item(each, i);
  if (exists(each)) op_set_attr(kernel, "arg_attrs", attr_array(op_context(kernel), kept, count));
  return true;
}

bool keep_scratch_parameters(Arena *arena, Op module, int count) {
  int64_t had = attr_int_or(op_attr(module, SCRATCH_PARAMETERS_ATTRIBUTE), ALL_SCRATCH_PARAMETERS);
  if (count >= had) return true;
  FOR_OPS (op, op_body(module, 0))
    for (int i = count; i < had && exists(op_attr(op, "nvvm.kernel")); i++)
      if (!drop_last_parameter(arena, op)) return false;
  op_set_attr(module, SCRATCH_PARAMETERS_ATTRIBUTE, attr_i32(op_context(module), count));
  return true;
}
