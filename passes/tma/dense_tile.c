#include "passes/tma/dense_tile.h"

#include "dialects/ops.h"
#include "passes/compare.h"
#include "passes/tma/affine.h"

bool could_be_dense(Arena *arena, Value pointers, Value mask, bool follows_loops) {
  return rank_of(type_of(pointers)) == AFFINE_RANK && is_affine(arena, pointers, follows_loops) &&
         (!exists(mask) || is_affine(arena, mask, follows_loops));
}

Value build_equals(Builder *b, Value x, int64_t number) {
  return build_compare(b, CMPI_EQ, x, build_int(b, type_of(x), number));
}

DenseTile build_dense_tile(Builder *b, Value pointers, Value mask, int along) {
  AffineBuilder forms = affine_builder(b);
  Affine form = build_affine(&forms, pointers);
  if (!exists(form.steps[along])) return (DenseTile){0};
  if (exists(mask)) affine_require(&forms, build_affine(&forms, mask).origin);
  affine_require(&forms, build_equals(b, form.steps[along], 1));
  return (DenseTile){form.origin, form.steps[1 - along], forms.holds};
}

// Moves what the scalar is computed from out of the loop, and returns whether it all could go.
static bool hoist(Value scalar, Op loop) {
  if (!value_is_defined_inside(scalar, loop)) return true;
  Op op = defining_op(scalar);
  if (!exists(op) || region_count(op) || !op_has_no_effects(op)) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!hoist(op_operand(op, i), loop)) return false;
  move_before(op, loop);
  return true;
}

Ops loops_with_one_pitch(Arena *arena, Op op, const DenseTile *tile) {
  Ops loops = {0};
  for (op = op_parent(op); exists(tile->pitch) && op_kind(op) == OP_SCF_FOR; op = op_parent(op)) {
    if (!hoist(tile->pitch, op)) break;
    PUSH(arena, loops, op);
  }
  return loops;
}

static Builder build_branch(Builder *b, Region region) {
  Builder inside = builder_at_end(b->arena, append_block(region, (Types){0}, b->loc), b->loc);
  inside.before = build_scf_yield(&inside, (Values){0});
  return inside;
}

TileChoice build_tile_choice(Builder *b, const DenseTile *tile, Value map, Type descriptor) {
  Value has_map = build_equals(b, build_equals(b, map, 0), false);
  Op op = build_scf_if(b, (Types){0}, build_arith_andi(b, has_map, tile->is_dense));
  TileChoice choice = {build_branch(b, scf_if_then_region(op)),
                       build_branch(b, scf_if_else_region(op))};
  choice.descriptor =
      build_ttng_tile_descriptor(&choice.dense, descriptor, map, tile->corner, tile->pitch);
  return choice;
}
