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

typedef struct TileOrigin {
  int64_t bytes; // Of the largest load, since weights that are widened need no more room than that.
  bool has_dot;  // Then it can stay in registers.
} TileOrigin;

static TileOrigin tile_origin(const Map *origins, Value tile) {
  const TileOrigin *known = map_get(origins, defining_op(tile).ptr);
  if (!known || !is_tensor(type_of(tile))) return (TileOrigin){0};
  return (TileOrigin){known->has_dot ? 0 : MIN(known->bytes, tile_bytes(tile)), known->has_dot};
}

static void note_origin(Map *origins, Op op) {
  if (region_count(op)) return;
  TileOrigin *origin = NEW(origins->arena, TileOrigin, 1);
  map_put(origins, op.ptr, origin);
  if (!op_has_no_effects(op)) {
    origin->bytes = INT64_MAX;
    return;
  }
  origin->has_dot = op_kind(op) == OP_TT_DOT;
  for (int i = 0; i < operand_count(op); i++) {
    TileOrigin input = tile_origin(origins, op_operand(op, i));
    *origin = (TileOrigin){MAX(origin->bytes, input.bytes), origin->has_dot || input.has_dot};
  }
}

bool check_tiles(Op module, int limit, int num_ctas) {
  int64_t blocks = num_ctas ? num_ctas : MAX(1, attr_int_or(op_attr(module, "ttg.num-ctas"), 1));
  Arena arena = {0};
  Ops ops = ops_under(&arena, module);
  bool all_fit = true;
  Map origins = {.arena = &arena};
  FOR_EACH (op, ops) {
    note_origin(&origins, *op);
    if (op_kind(*op) != OP_TT_DOT) continue;
    int64_t needed =
        (tile_origin(&origins, tt_dot_a(*op)).bytes + tile_origin(&origins, tt_dot_b(*op)).bytes) /
        blocks;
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
