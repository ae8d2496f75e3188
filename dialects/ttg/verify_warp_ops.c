// The rules of warp specialization and of ttg.mask.
#include "dialects/verify.h"
#include "gpu/target.h"
#include "utils/bits.h"

static bool verify_partition_lists(Op op, int partitions) {
  static const char *const LISTS[] = {"partitionNumWarps", "warpGroupStartIds",
                                      "requestedRegisters"};
  for (int i = 0; i < COUNT_OF(LISTS); i++) {
    Attr list = op_attr(op, LISTS[i]);
    if (exists(list) && attr_length(list) != partitions)
      return op_error(op, "needs an entry of %s for each partition", LISTS[i]);
  }
  for (int i = 0; i < partitions; i++) {
    int64_t warps = attr_int_item(ttg_warp_specialize_partition_num_warps(op), i);
    if (!is_power_of_two(warps) || warps > MAX_THREADS_PER_BLOCK / WARP_SIZE)
      return op_error(op, "needs a power of two, at most 32, for the warps of partition %d", i);
  }
  return true;
}

static bool verify_warp_specialize(Arena *arena, Op op) {
  Op holder = first_op(op_body(op, 1));
  if (op_kind(holder) != OP_TTG_WARP_SPECIALIZE_PARTITIONS)
    return op_error(op, "needs only ttg.warp_specialize.partitions in its second region");
  if (exists(enclosing_op(op, OP_TTG_WARP_SPECIALIZE)))
    return op_error(op, "cannot be inside another");
  if (!verify_partition_lists(op, region_count(holder))) return false;
  Types captures = types_of(arena, op_operands(arena, op));
  for (int i = 0; i < region_count(holder); i++)
    if (exists(op_body(holder, i)) && !verify_region_arguments(holder, i, captures)) return false;
  return verify_region_arguments(op, 0, (Types){0}) &&
         verify_yields(op, OP_TTG_WARP_YIELD, types_of(arena, op_results(arena, op)));
}

bool verify_warp_op(Op op) {
  Arena arena = {0};
  bool ok = true;
  if (op_kind(op) == OP_TTG_WARP_SPECIALIZE) ok = verify_warp_specialize(&arena, op);
  if (op_kind(op) == OP_TTG_MASK)
    ok = verify_region_arguments(op, 0, (Types){0}) &&
         verify_yields(op, OP_TTG_MASK_RETURN, types_of(&arena, op_results(&arena, op)));
  arena_free(&arena);
  return ok;
}
