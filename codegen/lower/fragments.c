// The verifier has tied the operands' lanes and warps to the result's, so only registers remain.
//
// Along M and N a fragment's registers are found by their coordinates; past the edge of a small
// tensor these wrap, and the instruction computes copies. Along K any order will do if A and B
// agree, and what the instruction wants past the edge is zero.
#include "codegen/lower/fragments.h"

#include "codegen/lower/casts.h"
#include "dialects/tt/scaled_dot.h"

static uint32_t element_at(const Operand *operand, Place place) {
  const Layout *layout = operand->layout;
  const uint32_t coordinates[] = {place.at[0], place.at[operand->rows], place.at[operand->columns]};
  uint32_t element = 0;
  for (int dim = 0; dim < layout->rank; dim++) {
    uint32_t coordinate = coordinates[COUNT_OF(coordinates) - layout->rank + dim];
    element |= coordinate << layout_dim_shift(layout, dim) & layout_dim_mask(layout, dim);
  }
  return element;
}

// The register of the fragment's `index`th value, or -1 if that is padding.
static int fragment_register(const Dot *dot, const Operand *operand, Place place, int index) {
  for (int i = 0, k_bits = 0; index >> i; i++) {
    TileBit bit = operand->fragment->registers[i];
    uint32_t step =
        bit.dim == DIM_K ? dot->k_inside.at[k_bits++] : 1U << mma_coordinate_bit(&dot->result, bit);
    if (!(index >> i & 1)) continue;
    if (!step) return -1;
    place.at[bit.dim] |= step;
  }
  return layout_register_of(operand->layout, element_at(operand, place));
}

Values fragment_words(const Dot *dot, const Operand *operand, Place place) {
  Emitter *e = dot->e;
  Value elements[1 << MAX_FRAGMENT_BITS];
  Values fragment = {elements, 1 << fragment_register_bits(operand->fragment), 0};
  Type type = type_of(operand->registers.at[0]);
  for (int i = 0; i < fragment.count; i++) {
    int reg = fragment_register(dot, operand, place, i);
    elements[i] = reg < 0 ? emit_zero(e, type) : operand->registers.at[reg];
  }
  bool as_bits = packed_bits(type) < 32 || (dot->row->rounds_to_tf32 && operand != &dot->c);
  return emit_repack(e, fragment, as_bits ? e->i32 : type);
}

// Of the elements in pairs along `dim`, with the second of each in the upper half of the registers.
static Layout unpacked_layout(const Layout *pairs, int dim) {
  Shape shape = layout_shape(pairs), apart = shape_insert(shape, dim + 1, 1);
  Layout layout = layout_reshape(*pairs, &apart);
  shape.size[dim] *= 2;
  return layout_reshape(layout_resize(&layout, dim + 1, 2), &shape);
}

// A scaled dot's bytes stay as they are, unless pairs of e2m1 go to an instruction for e4m3.
static void widen(Lowering *l, Op op, int index, Scalar wide, Operand *operand) {
  if (op_kind(op) != OP_TT_DOT_SCALED || index == DOT_ACCUMULATOR) {
    Cast cast = {scalar_of(operand_type(op, index)), wide};
    operand->registers = emit_casts(l->e, operand->registers, cast);
    return;
  }
  ScaledOperand scaled = scaled_operand(op, index);
  if (scaled.packed_dim < 0 || wide == SCALAR_E2M1) return;
  Layout unpacked = unpacked_layout(operand->layout, scaled.packed_dim);
  operand->layout = arena_copy(l->arena, &unpacked, 1, sizeof unpacked);
  operand->registers = emit_fp4_widening(l->e, operand->registers, wide, 1);
}

static Operand operand_of(Lowering *l, Op op, int index, Scalar wide, const Fragment *fragment) {
  Emitter *e = l->e;
  Value value = op_operand(op, index);
  if (!is_tensor(type_of(value))) return (Operand){0};
  Operand operand = {lowered_layout(l, type_of(value)), fragment, index == 1 ? DIM_K : DIM_M,
                     index == 0 ? DIM_K : DIM_N, lowered(l, value)};
  widen(l, op, index, wide, &operand);
  uint32_t past_k = 0;
  for (int lane = 0; lane < LANE_BITS; lane++)
    if (fragment->lanes[lane].dim == DIM_K && !operand.layout->lanes.at[lane]) past_k |= 1U << lane;
  Value inside = emit_bits_equal(e, emit_thread_id(e), past_k, 0);
  Value zero = emit_zero(e, type_of(operand.registers.at[0]));
  operand.registers = values_concat(l->arena, operand.registers, (Values){0});
  FOR_EACH (element, operand.registers) *element = emit_select(e, inside, *element, zero);
  return operand;
}

// The instruction reads as many bytes as it has runs. Their neighbours fill the word, since taking
// them as they lie is cheaper than clearing them.
Value scale_word(Lowering *l, Op op, const MultiplyRow *row, int index, Place place) {
  enum { EXPONENTS_OF_ONE = 0x7F7F7F7F, E4M3_ONES = 0x38383838 };
  ScaledOperand scaled = scaled_operand(op, index);
  if (!exists(scaled.scale))
    return emit_i32(l->e, row->scaling.type == SCALAR_I8 ? EXPONENTS_OF_ONE : E4M3_ONES);
  Operand scales = {lowered_layout(l, type_of(scaled.scale)), NULL, index ? DIM_N : DIM_M, DIM_K,
                    lowered(l, scaled.scale)};
  int64_t first = (int64_t)place.at[DIM_K] << (row->a == SCALAR_E2M1);
  Value bytes[WORD_BYTES];
  for (int i = 0; i < WORD_BYTES; i++) {
    place.at[DIM_K] = (uint32_t)((first ^ i * row->scaling.run) / scale_run(&scaled));
    bytes[i] = scales.registers.at[layout_register_of(scales.layout, element_at(&scales, place))];
  }
  return emit_repack(l->e, (Values){bytes, WORD_BYTES}, l->e->i32).at[0];
}

static void split_k(Dot *dot) {
  const Layout *a = dot->a.layout;
  int wanted = 0;
  for (int i = 0; i < MAX_FRAGMENT_BITS; i++) wanted += dot->a.fragment->registers[i].dim == DIM_K;
  uint32_t held = bases_mask(&a->registers) & layout_dim_mask(a, a->rank - 1);
  for (; held; held &= held - 1)
    bases_push(dot->k_inside.count < wanted ? &dot->k_inside : &dot->k_steps, held & -held);
}

Dot dot_begin(Lowering *l, Op op, const MultiplyRow *row) {
  Dot dot = {l->e, row, encoding_fields(encoding_of(result_type(op, 0)))};
  dot.a = operand_of(l, op, 0, row->a, row->a_fragment);
  dot.b = operand_of(l, op, 1, row->b, row->b_fragment);
  dot.c = operand_of(l, op, DOT_ACCUMULATOR, row->accumulator, row->c_fragment);
  if (dot.a.layout) split_k(&dot);
  return dot;
}

Tiles cut_into_tiles(const Dot *dot) {
  const Layout *c = dot->c.layout;
  int last = (1 << fragment_register_bits(dot->c.fragment)) - 1;
  int inside = fragment_register(dot, &dot->c, (Place){0}, last);
  Tiles tiles = {0};
  for (int reg = 0; reg < layout_register_count(c); reg++) {
    if (reg & inside) continue;
    uint32_t element = layout_element(c, reg, 0);
    Place place = {{c->rank > 2 ? (uint32_t)layout_coordinate(c, element, 0) : 0,
                    (uint32_t)layout_coordinate(c, element, c->rank - 2),
                    (uint32_t)layout_coordinate(c, element, c->rank - 1)}};
    PUSH(dot->e->b.arena, tiles, (Tile){place, fragment_words(dot, &dot->c, place)});
  }
  return tiles;
}

void dot_end(Lowering *l, Op op, const Dot *dot, Tiles tiles) {
  Values result = values_new(l->arena, dot->c.registers.count);
  FOR_EACH (tile, tiles) {
    Values sums = emit_repack(l->e, tile->sum, type_of(dot->c.registers.at[0]));
    for (int i = 0; i < sums.count; i++)
      result.at[fragment_register(dot, &dot->c, tile->place, i)] = sums.at[i];
  }
  Cast cast = {dot->row->accumulator, scalar_of(result_type(op, 0))};
  set_lowered(l, op_result(op, 0), emit_casts(l->e, result, cast));
}
