// Ops whose values come from no other tensor: constants, ranges, splats and the grid.
#include "codegen/lower/lowering.h"

#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>

static Value emit_scalar(Emitter *e, Attr scalar) {
  Type type = mlirAttributeGetType(scalar);
  if (!is_float(type) || number_bits(type) != 8) return emit_constant(e, scalar);
  Attr dense = attr_splat(tensor_type(&(Shape){1, {1}}, type, NO_ATTR), scalar);
  return emit_int(e, e->i8, *(const int8_t *)mlirDenseElementsAttrGetRawData(dense));
}

// The thread's own element of a dense constant, chosen by one thread id bit after another.
static Value emit_element(Emitter *e, Attr dense, const Layout *layout, uint32_t element, int bit) {
  Bases threads = layout_threads(layout);
  while (bit < threads.count && !threads.at[bit]) bit++;
  if (bit == threads.count) {
    uint64_t coordinates[MAX_RANK];
    for (int dim = 0; dim < layout->rank; dim++)
      coordinates[dim] = (uint64_t)layout_coordinate(layout, element, dim);
    return emit_scalar(e, mlirElementsAttrGetValue(dense, layout->rank, coordinates));
  }
  Value if_clear = emit_element(e, dense, layout, element, bit + 1);
  Value if_set = emit_element(e, dense, layout, element | threads.at[bit], bit + 1);
  return emit_select(e, emit_bits_equal(e, emit_thread_id(e), 1U << bit, 0), if_clear, if_set);
}

// The value of all registers, or null if they differ.
static Value emit_uniform(Lowering *l, Op op) {
  switch (op_kind(op)) {
  case OP_TT_GET_PROGRAM_ID: return emit_program_id(l->e, tt_get_program_id_axis(op));
  case OP_TT_GET_NUM_PROGRAMS: return emit_program_count(l->e, tt_get_num_programs_axis(op));
  case OP_TT_SPLAT:
  case OP_TT_UNSPLAT: return lowered_at(l, op_operand(op, 0), 0);
  default: {
    Attr scalar = uniform_constant(op_result(op, 0));
    return exists(scalar) ? emit_scalar(l->e, scalar) : NO_VALUE;
  }
  }
}

void lower_source(Lowering *l, Op op) {
  Emitter *e = l->e;
  const Layout *layout = lowered_layout(l, result_type(op, 0));
  Values registers = values_new(l->arena, layout_register_count(layout));
  Value uniform = emit_uniform(l, op);
  for (int reg = 0; reg < registers.count; reg++) {
    if (exists(uniform)) registers.at[reg] = uniform;
    else if (op_kind(op) == OP_TT_MAKE_RANGE)
      registers.at[reg] =
          emit_add(e, emit_coordinate(e, layout, reg, 0), emit_i32(e, tt_make_range_start(op)));
    else
      registers.at[reg] =
          emit_element(e, arith_constant_value(op), layout, layout_element(layout, reg, 0), 0);
  }
  set_lowered(l, op_result(op, 0), registers);
}
