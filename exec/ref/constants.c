// Ops whose value is known before the program starts. Constants are built once, for all threads.
#include "exec/ref/interpreter.h"

#include <mlir-c/BuiltinAttributes.h>

Tensor *ref_constant(Arena *arena, int64_t count) {
  Tensor *tensor = arena_alloc(arena, 1, sizeof(Tensor) + (size_t)count * sizeof(uint64_t));
  tensor->count = count;
  tensor->references = CONSTANT_REFERENCES;
  return tensor;
}

static bool run_constant(Interpreter *in, const Step *step) {
  return give(in, step, 0, (Tensor *)step->plan);
}

static bool run_program_id(Interpreter *in, const Step *step) {
  return give(in, step, 0, filled_tensor(in, 1, in->worker->program[step->immediate]));
}

static bool run_program_count(Interpreter *in, const Step *step) {
  return give(in, step, 0, filled_tensor(in, 1, in->launch->grid[step->immediate]));
}

// A float goes through a dense attribute's raw bytes, which unlike a double keep a NaN's payload.
static bool read_constant(Attr value, Type type, Tensor *tensor) {
  Type element = element_type(type);
  if (!is_tensor(type) && is_float(element))
    value = attr_splat(tensor_type(&(Shape){1, {1}}, element, NO_ATTR), value);
  if (!attr_is_int(value) && !mlirAttributeIsADenseElements(value)) return false;
  uint64_t mask = low_mask(ref_element_width(type));
  bool uniform = attr_is_int(value) || mlirDenseElementsAttrIsSplat(value);
  int bytes = (ref_element_width(type) + 7) / 8;
  for (int64_t i = 0; i < tensor->count; i++) {
    if (uniform && i > 0) tensor->at[i] = tensor->at[0];
    else if (attr_is_int(value)) tensor->at[i] = (uint64_t)attr_int_or(value, 0) & mask;
    else if (mask == 1) tensor->at[i] = mlirDenseElementsAttrGetBoolValue(value, i);
    else
      memcpy(&tensor->at[i], (const char *)mlirDenseElementsAttrGetRawData(value) + i * bytes,
             (size_t)bytes);
  }
  return true;
}

void ref_decode_constant(Decoder *decoder, Step *step) {
  Op op = step->op;
  if (step->kind == OP_TT_GET_PROGRAM_ID || step->kind == OP_TT_GET_NUM_PROGRAMS) {
    step->immediate = attr_int_or(op_attr(op, "axis"), 0);
    step->run = step->kind == OP_TT_GET_PROGRAM_ID ? run_program_id : run_program_count;
  }
  if (step->kind != OP_ARITH_CONSTANT && step->kind != OP_UB_POISON &&
      step->kind != OP_TT_MAKE_RANGE)
    return;
  Type type = result_type(op, 0);
  Tensor *tensor = ref_constant(decoder->arena, ref_word_count(type));
  if (step->kind == OP_ARITH_CONSTANT && !read_constant(arith_constant_value(op), type, tensor))
    return;
  if (step->kind == OP_TT_MAKE_RANGE) {
    int64_t start = tt_make_range_start(op);
    for (int64_t i = 0; i < tensor->count; i++) tensor->at[i] = (uint32_t)(start + i);
  }
  step->plan = tensor;
  step->run = run_constant;
  step->is_lanewise = true;
  step->cost = 1;
}
