// tt.dot by a row of the multiply table. The verifier has tied the operands' lanes and warps to the
// result's, so what remains is to cut each thread's registers into the instruction's fragments.
//
// Along M and N a fragment's registers are found by their coordinates; past the edge of a small
// tensor these wrap, and the instruction computes copies. Along K any order will do if A and B
// agree, and what the instruction wants past the edge is zero.
#include "passes/lower/lowering.h"

#include "dialects/ttg/dot.h"
#include "passes/lower/casts.h"
#include "passes/lower/interleave.h"
#include "utils/bits.h"

// A place in the product, by batch and then by MultiplyDim.
typedef struct Place {
  uint32_t at[DIM_K + 1];
} Place;

typedef struct Operand {
  const Layout *layout;
  const Fragment *fragment;
  MultiplyDim rows, columns;
  Values registers;
} Operand;

typedef struct Dot {
  Emitter *e;
  const MultiplyRow *row;
  Operand a, b, c;
  Bases k_inside, k_steps; // The K coordinates in registers: one instruction's, and the others.
} Dot;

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
    uint32_t step = bit.dim == DIM_K ? dot->k_inside.at[k_bits++] : 1U << bit.bit;
    if (!(index >> i & 1)) continue;
    if (!step) return -1;
    place.at[bit.dim] |= step;
  }
  return layout_register_of(operand->layout, element_at(operand, place));
}

static Values fragment_words(const Dot *dot, const Operand *operand, Place place) {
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

// Appends "{$4, $5}", or "$4" for an instruction of one thread, and the operands' constraints.
static void append_operand(const Dot *dot, Text *text, Text *constraints, Values words, int *next,
                           const char *direction) {
  bool braces = dot->row->unit != UNIT_THREAD;
  text_format(text, "%s %s", *next ? "," : "", braces ? "{" : "");
  for (int i = 0; i < words.count; i++, ++*next) {
    text_format(text, "%s$%d", i ? ", " : "", *next);
    text_format(constraints, "%s%s%c", *next ? "," : "", direction,
                asm_constraint(type_of(words.at[i])));
  }
  text_format(text, "%s", braces ? "}" : "");
}

typedef struct Assembly {
  Text text, constraints;
} Assembly;

static Assembly assembly_of(const Dot *dot) {
  Assembly assembly = {{.arena = dot->e->b.arena}, {.arena = dot->e->b.arena}};
  const Operand *operands[] = {&dot->c, &dot->a, &dot->b, &dot->c};
  text_format(&assembly.text, "%s", dot->row->instruction);
  for (int i = 0, next = 0; i < COUNT_OF(operands); i++)
    append_operand(dot, &assembly.text, &assembly.constraints,
                   fragment_words(dot, operands[i], (Place){0}), &next, i ? "" : "=");
  text_format(&assembly.text, ";");
  return assembly;
}

static Values multiply_add(const Dot *dot, const Assembly *assembly, Values a, Values b, Values c) {
  Emitter *e = dot->e;
  Arena *arena = e->b.arena;
  if (dot->row->k > 1)
    return emit_asm(e, assembly->text.at, assembly->constraints.at, types_of(arena, c),
                    values_concat(arena, values_concat(arena, a, b), c),
                    dot->row->unit == UNIT_THREAD ? PURE : HAS_EFFECTS);
  Values sum = values_new(arena, 1);
  Type type = type_of(c.at[0]);
  sum.at[0] =
      is_float(type)
          ? emit_pure(e, (OpSpec){"llvm.intr.fma", TYPES(type), VALUES(a.at[0], b.at[0], c.at[0])})
          : emit_add(e, emit_mul(e, a.at[0], b.at[0]), c.at[0]);
  return sum;
}

static Operand operand_of(Lowering *l, Value value, Scalar wide, const Fragment *fragment,
                          MultiplyDim rows, MultiplyDim columns) {
  Emitter *e = l->e;
  Operand operand = {lowered_layout(l, type_of(value)), fragment, rows, columns,
                     emit_casts(e, lowered(l, value), (Cast){scalar_of(type_of(value)), wide})};
  uint32_t past_k = 0;
  for (int lane = 0; lane < LANE_BITS; lane++)
    if (fragment->lanes[lane].dim == DIM_K && !operand.layout->lanes.at[lane]) past_k |= 1U << lane;
  Value inside = emit_bits_equal(e, emit_thread_id(e), past_k, 0);
  Value zero = emit_zero(e, type_of(operand.registers.at[0]));
  operand.registers = values_concat(l->arena, operand.registers, (Values){0});
  FOR_EACH (element, operand.registers) *element = emit_select(e, inside, *element, zero);
  return operand;
}

static void split_k(Dot *dot) {
  const Layout *a = dot->a.layout;
  int wanted = 0;
  for (int i = 0; i < MAX_FRAGMENT_BITS; i++) wanted += dot->a.fragment->registers[i].dim == DIM_K;
  uint32_t held = bases_mask(&a->registers) & layout_dim_mask(a, a->rank - 1);
  for (; held; held &= held - 1)
    bases_push(dot->k_inside.count < wanted ? &dot->k_inside : &dot->k_steps, held & -held);
}

// One instruction's part of the result.
typedef struct Tile {
  Place place;
  Values sum;
} Tile;
typedef VEC(Tile) Tiles;

static Tiles cut_into_tiles(const Dot *dot) {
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

void lower_dot(Lowering *l, Op op) {
  Emitter *e = l->e;
  const MultiplyRow *row = dot_row(op, l->target);
  Dot dot = {e, row};
  dot.a = operand_of(l, tt_dot_a(op), row->a, row->a_fragment, DIM_M, DIM_K);
  dot.b = operand_of(l, tt_dot_b(op), row->b, row->b_fragment, DIM_K, DIM_N);
  dot.c = operand_of(l, tt_dot_c(op), row->accumulator, row->c_fragment, DIM_M, DIM_N);
  split_k(&dot);
  Assembly assembly = assembly_of(&dot);

  Tiles tiles = cut_into_tiles(&dot);
  Ops steps = {0};
  PUSH(l->arena, steps, last_op(e->b.block));
  for (uint32_t step = 0; step < 1U << dot.k_steps.count; step++) {
    FOR_EACH (tile, tiles) {
      tile->place.at[DIM_K] = bases_apply(&dot.k_steps, step);
      Values a = fragment_words(&dot, &dot.a, tile->place);
      Values b = fragment_words(&dot, &dot.b, tile->place);
      tile->sum = multiply_add(&dot, &assembly, a, b, tile->sum);
    }
    // A step that folded away, or was computed before, has no ops.
    if (!same(LAST(steps), last_op(e->b.block))) PUSH(l->arena, steps, last_op(e->b.block));
  }
  interleave_with_steps(l->arena, steps, l->last_multiply);
  l->last_multiply = LAST(steps);

  Values result = values_new(l->arena, dot.c.registers.count);
  FOR_EACH (tile, tiles) {
    Values sums = emit_repack(e, tile->sum, type_of(dot.c.registers.at[0]));
    for (int i = 0; i < sums.count; i++)
      result.at[fragment_register(&dot, &dot.c, tile->place, i)] = sums.at[i];
  }
  set_lowered(l, op_result(op, 0),
              emit_casts(e, result, (Cast){row->accumulator, scalar_of(result_type(op, 0))}));
}
