#include "passes/tmem/columns.h"

#include "analysis/lifetimes.h"
#include "dialects/effects.h"
#include "dialects/ttng/tensor_memory.h"
#include "passes/tmem/products_of_dots.h"
#include "utils/bits.h"

// What is left of `columns` if every buffer under the op has its own. The count stops below 0.
static int64_t columns_left(Op holder, int64_t columns) {
  for (int i = 0; i < region_count(holder); i++)
    FOR_BLOCKS (block, op_region(holder, i))
      FOR_OPS (op, block) {
        columns -= round_up(tensor_space.room_of(op).bytes, tensor_space.granule);
        columns = columns_left(op, columns - columns_for_scales(op));
        if (columns < 0) return columns;
      }
  return columns;
}

bool has_columns_to_spare(const PassRun *run) {
  return columns_left(run->module, TMEM_COLUMNS) >= 0;
}

bool has_columns_for(const PassRun *run, Type buffer, Op first, Op last, Ops replaced) {
  int64_t columns = tmem_extent(buffer).columns;
  if (columns_left(run->module, TMEM_COLUMNS) >= (replaced.count ? 0 : columns)) return true;
  Arena arena = {0};
  Lifetimes *memory = lifetimes_around(&arena, run->module, first, last, &tensor_space);
  Buffers dropped = {0};
  FOR_EACH (op, replaced) PUSH(&arena, dropped, buffer_made_by(memory, *op));
  reserve_buffer(memory, columns, first, last);
  FOR_EACH (point, memory->flow.points) {
    Op op = (*point)->op;
    if ((*point)->kind == POINT_OP && columns_for_scales(op))
      reserve_buffer(memory, columns_for_scales(op), op, op);
  }
  bool fits = buffers_fit_without(memory, dropped, run->target);
  arena_free(&arena);
  return fits;
}

Op allocation_of(Value view) {
  Op op = defining_op(view);
  while (exists(op) && !op_does(op, ALLOCATES))
    op = region_count(op) || !is_memdesc(operand_type(op, 0)) ? NO_OP
                                                              : defining_op(op_operand(op, 0));
  return op;
}

bool may_overlap(Value a, Value b) {
  if (!is_memdesc(type_of(a)) || !is_memdesc(type_of(b)) ||
      in_tensor_memory(type_of(a)) != in_tensor_memory(type_of(b)))
    return false;
  Op first = allocation_of(a), second = allocation_of(b);
  return !exists(first) || !exists(second) || same(first, second);
}
