// No loop is pipelined. Beside a dot's accumulator there is no room for an address for each
// element either, so there a narrow tile is loaded one column at a time:
//
//   tile = load(p + rows[:, None] * n + columns[None, :])
//
// becomes
//
//   for i in range(width):
//     tile = where(arange(0, width)[None, :] == i, load(p + rows[:, None] * n + columns[i]), tile)
//
// Every tensor keeps its shape. Those that no longer change along the row take one register.
#include "passes/ttir/frugal_path.h"

#include "analysis/rare_paths.h"
#include "dialects/hints.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/layout/carried_offsets.h"
#include "passes/loops.h"
#include "passes/ttir/window.h"

// TUNING: bounds the work for one load; no address takes this many ops.
enum { MAX_STEPS = 256 };

typedef struct Column {
  Builder b;
  Value index;
  int steps_left;
} Column;

static Value build_column(Column *c, Value tensor, int dim);

// The op again, on a column of each operand. Null if one of them has none.
static Value build_on_columns(Column *c, Op op, int dim) {
  Values operands = op_operands(c->b.arena, op);
  FOR_EACH (operand, operands) {
    *operand = build_column(c, *operand, dim);
    if (!exists(*operand)) return NO_VALUE;
  }
  Op column = build_like(&c->b, op, TYPES(result_type(op, 0)), operands);
  op_set_attr(column, "tt.contiguity", NO_ATTR);
  op_set_attr(column, "tt.divisibility", NO_ATTR);
  return op_result(column, 0);
}

// The tensor with its elements at the column's index repeated along `dim`. Null if it is not made
// from ranges and scalars alone.
static Value build_column(Column *c, Value tensor, int dim) {
  Op op = defining_op(tensor);
  if (dim_size(type_of(tensor), dim) == 1 || op_kind(op) == OP_TT_SPLAT ||
      exists(uniform_constant(tensor)))
    return tensor;
  if (!exists(op) || !is_index_arithmetic(op) || --c->steps_left < 0) return NO_VALUE;
  if (op_kind(op) == OP_TT_MAKE_RANGE) {
    Value start = build_int(&c->b, type_of(c->index), tt_make_range_start(op));
    return build_tt_splat(&c->b, type_of(tensor), build_arith_addi(&c->b, start, c->index));
  }
  if (op_kind(op) == OP_TT_EXPAND_DIMS) dim -= tt_expand_dims_axis(op) < dim;
  else if (op_kind(op) != OP_TT_BROADCAST && !op_is_elementwise(op)) return NO_VALUE;
  if (op_kind(op) == OP_TT_ELEMENTWISE_INLINE_ASM) return NO_VALUE; // It may mix a pack.

  return build_on_columns(c, op, dim);
}

static Value build_is_in_column(Column *c, Type tile, int dim) {
  int width = (int)dim_size(tile, dim);
  Type list = tensor_type(&(Shape){1, {width}}, type_of(c->index), NO_ATTR);
  Value range = build_tt_make_range(&c->b, list, 0, width);
  Value here = build_tt_splat(&c->b, list, c->index);
  return build_spread(&c->b, build_compare(&c->b, CMPI_EQ, range, here), dim, tile);
}

static int shortest_dim(Type tile) {
  int best = 0;
  for (int dim = 1; dim < rank_of(tile); dim++)
    if (dim_size(tile, best) == 1 ||
        (dim_size(tile, dim) > 1 && dim_size(tile, dim) < dim_size(tile, best)))
      best = dim;
  return best;
}

// Unrolling and hoisting both spend registers.
static void leave_as_written(Op loop) {
  Context context = op_context(loop);
  op_set_attr(loop, STAGES_ATTRIBUTE, attr_i32(context, 1));
  op_set_attr(loop, "llvm.loop_annotation",
              attr_parse(context, "#llvm.loop_annotation<unroll = <disable = true>, "
                                  "licm = <disable = true>>"));
}

static void load_by_columns(Arena *arena, Op load) {
  Type tile = result_type(load, 0), i32 = int_type(op_context(load), 32);
  int dim = shortest_dim(tile);
  Builder b = builder_before(arena, load);
  Op loop =
      build_scf_for(&b, TYPES(tile), build_int(&b, i32, 0), build_int(&b, i32, dim_size(tile, dim)),
                    build_int(&b, i32, 1), VALUES(build_padding(&b, tile, PADDING_OPTION_ZERO)));
  Block body = append_block(scf_for_region(loop), TYPES(i32, tile), b.loc);
  Column c = {builder_at_end(arena, body, b.loc), block_argument(body, 0), MAX_STEPS};
  Value column = build_on_columns(&c, load, dim);
  if (!exists(column)) {
    erase_op(loop);
    return;
  }
  Value is_here = build_is_in_column(&c, tile, dim);
  build_scf_yield(&c.b,
                  VALUES(build_arith_select(&c.b, tile, is_here, column, block_argument(body, 1))));
  leave_as_written(loop);
  replace_op(load, VALUES(op_result(loop, 0)));
}

static bool loads_tile(Op op) {
  return op_kind(op) == OP_TT_LOAD && rank_of(operand_type(op, 0)) > 1 && !tt_load_is_volatile(op);
}

static void make_loop_frugal(Arena *arena, Op loop, const Map *narrow) {
  leave_as_written(loop);
  if (!loop_multiplies(arena, loop)) return;
  carry_all_as_scalars(arena, loop);
  FOR_OPS (op, op_body(loop, 0))
    if (loads_tile(op) && set_has(narrow, op.ptr)) load_by_columns(arena, op);
}

void make_frugal(Arena *arena, Block rare, const Map *narrow) {
  FOR_OPS (outer, rare) {
    Ops ops = ops_under_children_first(arena, outer), loops = {0};
    PUSH(arena, ops, outer);
    FOR_EACH (op, ops)
      if (op_kind(*op) == OP_SCF_FOR) PUSH(arena, loops, *op);
    FOR_EACH (loop, loops) make_loop_frugal(arena, *loop, narrow);
  }
}

Builder build_fast_path_before(Arena *arena, Op general, Values results, Value is_likely) {
  Builder b = builder_before(arena, general);
  mark_likely(is_likely);
  Op choice = build_scf_if(&b, types_of(arena, results), is_likely);
  for (int i = 0; i < results.count; i++) replace_uses(results.at[i], op_result(choice, i));
  Block rare = append_block(scf_if_else_region(choice), (Types){0}, b.loc);
  Builder otherwise = builder_at_end(arena, rare, b.loc);
  move_before(general, build_scf_yield(&otherwise, results));
  make_frugal(arena, rare, &(Map){.arena = arena});
  return builder_at_end(arena, append_block(scf_if_then_region(choice), (Types){0}, b.loc), b.loc);
}
