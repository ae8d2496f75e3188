#include "compiler/tile_limit.h"

#include "dialects/ops.h"
#include "dialects/types.h"
#include "ir/attrs.h"
#include "ir/bridge/core.h"
#include "ir/bridge/shortage.h"
#include "utils/bits.h"
#include "utils/map.h"

#include <inttypes.h>

static int64_t tile_bytes(Value tile) {
  return element_count(type_of(tile)) * number_bits(element_type(type_of(tile))) / 8;
}

static int64_t loaded_bytes(const Map *by_op, Value tile) {
  const int64_t *known = map_get(by_op, defining_op(tile).ptr);
  if (!is_tensor(type_of(tile))) return 0;
  return known ? MIN(*known, tile_bytes(tile)) : tile_bytes(tile);
}

// A tile need take no more room than the largest that it is computed from, as weights that are
// widened show. What comes from a dot can stay in registers.
static void note_loaded_bytes(Map *by_op, Op op) {
  if (!op_has_no_effects(op) || region_count(op)) return;
  int64_t *most = NEW(by_op->arena, int64_t, 1);
  for (int i = 0; i < operand_count(op) && op_kind(op) != OP_TT_DOT; i++)
    *most = MAX(*most, loaded_bytes(by_op, op_operand(op, i)));
  map_put(by_op, op.ptr, most);
}

bool check_tiles(Op module, int limit, int num_ctas) {
  int64_t blocks = num_ctas ? num_ctas : MAX(1, attr_int_or(op_attr(module, "ttg.num-ctas"), 1));
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  bool all_fit = true;
  Map by_op = {.arena = &arena};
  FOR_EACH (op, ops) {
    note_loaded_bytes(&by_op, *op);
    if (op_kind(*op) != OP_TT_DOT) continue;
    int64_t needed =
        (loaded_bytes(&by_op, tt_dot_a(*op)) + loaded_bytes(&by_op, tt_dot_b(*op))) / blocks;
    if (needed <= limit) continue;
    const char *message = arena_format(
        &arena, "this dot's operands take %" PRId64 " bytes in each block, but the limit is %d",
        needed, limit);
    all_fit =
        shortage_error(op_loc(*op), (Shortage){RESOURCE_SHARED_MEMORY, needed, limit}, message);
    break;
  }
  arena_free(&arena);
  return all_fit;
}
