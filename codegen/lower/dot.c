// A dot by a row of the multiply table: for each step along K, one instruction for each tile.
#include "dialects/ttg/dot.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/casts.h"
#include "codegen/lower/fragments.h"
#include "codegen/lower/interleave.h"
#include "dialects/ttg/block_scales.h"

static Values emit_mma(Emitter *e, const MultiplyRow *row, Values a, Values b, Values c) {
  return emit_ptx(e, PTX_MMA, ptx_text(row->instruction), ptx_braced(ptx_outs(c)),
                  ptx_braced(ptx_ins(a)), ptx_braced(ptx_ins(b)), ptx_braced(ptx_ins(c)));
}

// Each word of four fp8 becomes two of f16.
static Values widen_words(Emitter *e, Values words, Scalar from) {
  Values codes = emit_repack(e, words, register_type(e, from));
  return emit_repack(e, emit_fp8_widening(e, codes, from, SCALAR_F16), type_of(words.at[0]));
}

// Given an fp8 mma, ptxas widens too, but sums the two products apart, which takes registers and
// additions. The order along K does not matter, since it is the same in both operands.
static Values multiply_as_f16(Emitter *e, const MultiplyRow *row, Values a, Values b, Values c) {
  for (int i = 0; i < b.count; i++) {
    Values rows = widen_words(e, values_slice(a, 2 * i, 2), row->a);
    c = emit_mma(e, row, VALUES(rows.at[0], rows.at[2], rows.at[1], rows.at[3]),
                 widen_words(e, values_slice(b, i, 1), row->b), c);
  }
  return c;
}

static Values multiply_add(const Dot *dot, Values a, Values b, Values c) {
  Emitter *e = dot->e;
  Arena *arena = e->b.arena;
  const MultiplyRow *row = dot->row;
  if (row->widens_to_f16) return multiply_as_f16(e, row, a, b, c);
  if (row->unit != UNIT_THREAD) return emit_mma(e, row, a, b, c);
  if (row->k > 1)
    return emit_ptx(e, PTX_THREAD_MULTIPLY, ptx_text(row->instruction), ptx_outs(c), ptx_ins(a),
                    ptx_ins(b), ptx_ins(c));
  Values sum = values_new(arena, 1);
  Type type = type_of(c.at[0]);
  sum.at[0] =
      is_float(type)
          ? emit_value(e, (Instruction){LLVM_FMA, TYPES(type), VALUES(a.at[0], b.at[0], c.at[0])})
          : emit_add(e, emit_mul(e, a.at[0], b.at[0]), c.at[0]);
  return sum;
}

static Values multiply_scaled(Lowering *l, Op op, const Dot *dot, Values a, Values b, Tile tile) {
  return emit_ptx(l->e, PTX_MMA_SCALED, ptx_text(dot->row->instruction), ptx_outs(tile.sum),
                  ptx_ins(a), ptx_ins(b), ptx_ins(tile.sum),
                  ptx_in(scale_word(l, op, dot->row, 0, tile.place)),
                  ptx_in(scale_word(l, op, dot->row, 1, tile.place)));
}

void lower_dot(Lowering *l, Op op) {
  bool is_scaled = op_kind(op) == OP_TT_DOT_SCALED;
  Dot dot =
      dot_begin(l, op, is_scaled ? scaled_row(op, l->target, UNIT_WARP) : dot_row(op, l->target));
  Tiles tiles = cut_into_tiles(&dot);
  Ops steps = {0};
  end_step(l, &steps);
  for (uint32_t step = 0; step < 1U << dot.k_steps.count; step++) {
    FOR_EACH (tile, tiles) {
      tile->place.at[DIM_K] = bases_apply(&dot.k_steps, step);
      Values a = fragment_words(&dot, &dot.a, tile->place);
      Values b = fragment_words(&dot, &dot.b, tile->place);
      tile->sum = is_scaled ? multiply_scaled(l, op, &dot, a, b, *tile)
                            : multiply_add(&dot, a, b, tile->sum);
    }
    end_step(l, &steps);
  }
  interleave_with_steps(l, steps, COPIES_AMONG_EARLY_STEPS);
  dot_end(l, op, &dot, tiles);
}
