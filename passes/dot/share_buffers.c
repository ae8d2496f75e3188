// Each dot asks for a buffer of its own, before the tile's layout is known. Afterwards one buffer
// can often serve them all, and the tile's conversions too:
//
//   %rows = ttg.local_alloc %q                   %rows = ttg.local_alloc %q
//   %columns = ttg.local_alloc %q
//   %b = ttg.local_load %columns           ->    %b = ttg.local_load %rows
//   %x = ttg.convert_layout %q                   %x = ttg.local_load %rows
//
// wgmma reads 16-bit tiles in either direction, so their rows run as the writer's do. It also reads
// operand A in place, if that has to cross shared memory anyway.
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/module.h"
#include "gpu/conversion.h"
#include "ir/rewrite.h"
#include "passes/dot/free_room.h"
#include "passes/dot/park_operands.h"
#include "passes/dot/tile_buffers.h"
#include "passes/list.h"
#include "utils/bits.h"

#define IMPOSSIBLE (INT64_MAX / 4)

// TUNING: an estimate, in the issue slots of a SharedAccess: as much as a barrier.
enum { FENCE_COST = 32 };

typedef struct Read {
  Op op;       // A ttg.local_load or a ttg.convert_layout.
  Attr order;  // Of the view that it reads, if that is transposed.
  Type buffer; // That it reads now; null for a conversion.
} Read;

typedef struct Tile {
  const Target *target;
  Value value;
  Ops writes; // The allocations, and the conversions.
  VEC(Read) reads;
  Type shared; // The buffer that is to serve them all.
} Tile;

// False if the buffer has another use, or a view of a view.
static bool add_reads(Arena *arena, Tile *tile, Value view, Read read) {
  FOR_USES (use, view) {
    read.op = use_op(use);
    if (op_kind(read.op) == OP_TTG_LOCAL_LOAD) {
      PUSH(arena, tile->reads, read);
      continue;
    }
    if (op_kind(read.op) != OP_TTG_MEMDESC_TRANS || exists(read.order)) return false;
    Read transposed = {.order = ttg_memdesc_trans_order(read.op), read.buffer};
    if (!add_reads(arena, tile, op_result(read.op, 0), transposed)) return false;
  }
  return true;
}

// Only wgmma's needs are known here, and other tensor cores read panels too.
static bool can_be_replaced(Type buffer, const Target *target) {
  EncodingKind kind = encoding_kind(memdesc_of(buffer).encoding);
  return !memdesc_of(buffer).is_mutable &&
         (kind == ENCODING_SWIZZLED_SHARED ||
          (kind == ENCODING_NVMMA_SHARED && target_has(target, FEATURE_WGMMA)));
}

static bool find_reads(Arena *arena, Tile *tile) {
  FOR_USES (use, tile->value) {
    Op user = use_op(use);
    Type made = result_type(user, 0);
    if (op_kind(user) == OP_TTG_LOCAL_ALLOC) {
      if (!can_be_replaced(made, tile->target) ||
          !add_reads(arena, tile, op_result(user, 0), (Read){.buffer = made}))
        return false;
    } else if (op_kind(user) == OP_TTG_CONVERT_LAYOUT && scratch_bytes(user)) {
      PUSH(arena, tile->reads, (Read){user});
    } else {
      continue;
    }
    PUSH(arena, tile->writes, user);
  }
  return tile->reads.count > 0;
}

// Costs

// The buffer that the dot's operand B is loaded from, if any.
static Value right_buffer(Op dot) {
  Op load = defined_by(tt_dot_b(dot), OP_TTG_LOCAL_LOAD);
  return exists(load) ? ttg_local_load_src(load) : NO_VALUE;
}

// What threads write for a wgmma needs a fence. A loop that copies its B ahead has none so far.
static bool adds_fence(Op dot) {
  Op made = defining_op(right_buffer(dot));
  if (op_kind(made) == OP_TTG_MEMDESC_TRANS) made = defining_op(op_operand(made, 0));
  Op source = exists(made) ? defining_op(op_operand(made, 0)) : NO_OP;
  return op_kind(op_parent(dot)) == OP_SCF_FOR &&
         (op_kind(source) == OP_TT_LOAD || op_kind(source) == OP_TT_DESCRIPTOR_LOAD);
}

// Whether every user is a wgmma that can read the operand in such a buffer.
static bool is_read_in_place(const Tile *tile, const Read *read, Type buffer) {
  if (!exists(buffer) || !swizzle_of(memdesc_of(buffer).encoding).panel || !op_is_used(read->op))
    return false;
  Type view = exists(read->order) ? transposed_view_type(buffer, read->order) : buffer;
  FOR_USES (use, op_result(read->op, 0)) {
    Op dot = use_op(use);
    if (op_kind(dot) != OP_TT_DOT || !same(op_block(dot), op_block(read->op))) return false;
    if (use_index(use) == 1) {
      if (wgmma_problem(dot, operand_type(dot, 0), view, tile->target)) return false;
    } else if (use_index(use) != 0 || !exists(right_buffer(dot)) ||
               wgmma_problem(dot, view, type_of(right_buffer(dot)), tile->target)) {
      return false;
    }
  }
  return true;
}

static int64_t write_cost(const Tile *tile, Type buffer) {
  Layout writer = layout_of(type_of(tile->value));
  SharedLayout shared = buffer_layout(buffer);
  return plan_shared_access(&writer, &shared, target_has(tile->target, FEATURE_STMATRIX)).cost;
}

static int64_t read_cost(const Tile *tile, const Read *read, Type buffer) {
  bool was_in_place = is_read_in_place(tile, read, read->buffer);
  if (is_read_in_place(tile, read, buffer)) {
    Op dot = use_op(first_use(op_result(read->op, 0)));
    bool is_written_beside = same(value_block(tile->value), op_block(dot));
    return !was_in_place && is_written_beside && adds_fence(dot) ? FENCE_COST : 0;
  }
  if (was_in_place) return IMPOSSIBLE;
  Layout reader = layout_of(result_type(read->op, 0));
  if (exists(read->order)) reader = layout_before_transpose(&reader, read->order);
  SharedLayout shared = buffer_layout(buffer);
  return plan_shared_access(&reader, &shared, target_has(tile->target, FEATURE_LDMATRIX)).cost;
}

static int64_t conversion_cost_of(const Tile *tile, Op conversion) {
  Type type = type_of(tile->value);
  Layout from = layout_of(type), to = layout_of(result_type(conversion, 0));
  ScratchPlan plan =
      plan_scratch(&from, &to, stored_bytes(type), SCRATCH_BUDGET_BYTES, tile->target);
  return (plan.store.cost + plan.load.cost) << plan.rounds.count;
}

static int64_t present_cost(const Tile *tile) {
  int64_t cost = 0;
  FOR_EACH (write, tile->writes)
    cost += op_kind(*write) == OP_TTG_LOCAL_ALLOC ? write_cost(tile, result_type(*write, 0))
                                                  : conversion_cost_of(tile, *write);
  FOR_EACH (read, tile->reads)
    if (exists(read->buffer)) cost += read_cost(tile, read, read->buffer);
  return cost;
}

// Choosing

// A loaded tile's rows keep their direction, so that it can be copied without being transposed.
static Types candidates_for(Arena *arena, const Tile *tile) {
  Types found = {0};
  Map seen = {.arena = arena};
  FOR_EACH (write, tile->writes)
    if (op_kind(*write) == OP_TTG_LOCAL_ALLOC && set_add(&seen, result_type(*write, 0).ptr))
      PUSH(arena, found, result_type(*write, 0));
  Type type = type_of(tile->value);
  int bytes = stored_bytes(type);
  for (int dim = 1; dim >= 0 && target_has(tile->target, FEATURE_WGMMA); dim--) {
    int width = widest_swizzle_bytes(dim_size(type, dim) * bytes);
    bool is_loaded = exists(defined_by(tile->value, OP_TT_LOAD));
    if (!width || (is_loaded && dim != contiguous_dim(tile->value))) continue;
    Swizzle swizzle = panel_swizzle(2, dim == 0, bytes, width);
    PUSH(arena, found, tile_buffer_type(type, &swizzle, false));
  }
  return found;
}

static bool choose_buffer(Arena *arena, Tile *tile) {
  int64_t least = present_cost(tile);
  Types candidates = candidates_for(arena, tile);
  FOR_EACH (buffer, candidates) {
    int64_t cost = write_cost(tile, *buffer);
    FOR_EACH (read, tile->reads) cost = MIN(IMPOSSIBLE, cost + read_cost(tile, read, *buffer));
    if (cost >= least) continue;
    least = cost;
    tile->shared = *buffer;
  }
  return exists(tile->shared);
}

// The first of the writes, or the op around it in the tile's block.
static Op first_write(const Tile *tile) {
  if (tile->writes.count == 1) return tile->writes.at[0];
  Op first = NO_OP;
  FOR_EACH (write, tile->writes) {
    Op holder = op_ancestor_in(*write, value_block(tile->value));
    if (!exists(holder)) return NO_OP;
    if (!exists(first) || op_is_before(holder, first)) first = holder;
  }
  return first;
}

static Op last_reader(const Tile *tile, Op first) {
  Op last = first;
  FOR_EACH (read, tile->reads)
    FOR_USES (use, op_result(read->op, 0)) {
      Op reader = is_read_in_place(tile, read, tile->shared) ? use_op(use) : read->op;
      reader = op_ancestor_in(reader, op_block(first));
      if (!exists(reader)) return NO_OP;
      if (op_is_before(last, reader)) last = reader;
    }
  return last;
}

// One buffer lives longer than each of several.
static bool reserve_shared(Lifetimes *memory, int64_t room, const Tile *tile) {
  Op first = first_write(tile), last = exists(first) ? last_reader(tile, first) : NO_OP;
  if (!exists(last) || !flow_start(&memory->flow, first)) return false;
  Buffers replaced = {0};
  FOR_EACH (write, tile->writes)
    if (buffer_made_by(memory, *write))
      PUSH(memory->arena, replaced, buffer_made_by(memory, *write));
  return reserve_within(memory, room, tile->shared, first, last, replaced);
}

// Rewriting

static void share(Arena *arena, const Tile *tile) {
  Builder b = builder_before(arena, first_write(tile));
  Value buffer = build_ttg_local_alloc(&b, tile->shared, tile->value);
  FOR_EACH (read, tile->reads) {
    b = builder_before(arena, read->op);
    Value view = exists(read->order) ? build_transposed_view(&b, buffer, read->order) : buffer;
    replace_op(read->op,
               VALUES(build_ttg_local_load(&b, result_type(read->op, 0), view, NO_VALUE)));
  }
}

// A cluster's buffers are cut for their readers.
static bool may_share(Op alloc) {
  Value tile = op_kind(alloc) == OP_TTG_LOCAL_ALLOC ? ttg_local_alloc_src(alloc) : NO_VALUE;
  return exists(tile) && rank_of(type_of(tile)) == 2 && module_num_ctas(alloc) <= 1 &&
         is_register_encoding(encoding_of(type_of(tile)));
}

static bool share_buffers(PassRun *run) {
  park_operands(run);
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module);
  Map seen = {.arena = arena};
  Lifetimes *memory = NULL;
  int64_t room = 0;
  VEC(Tile) tiles = {0};
  FOR_EACH (op, ops) {
    if (!may_share(*op) || !set_add(&seen, ttg_local_alloc_src(*op).ptr)) continue;
    Tile tile = {run->target, ttg_local_alloc_src(*op)};
    if (!find_reads(arena, &tile) || !choose_buffer(arena, &tile)) continue;
    if (!memory) {
      memory = shared_lifetimes(arena, run->module);
      room = free_shared_room(memory, run->module, run->target);
    }
    if (!pass_allows_rewrite(run, *op) || !reserve_shared(memory, room, &tile)) continue;
    PUSH(arena, tiles, tile);
  }
  // A tile may be what is read from an earlier one, so that one's reads are replaced later.
  for (int i = tiles.count - 1; i >= 0; i--) share(arena, &tiles.at[i]);
  if (tiles.count) erase_dead_ops(arena, run->module);
  return true;
}

const Pass share_buffers_pass = {
    .flag = "share-buffers",
    .summary = "Write each tile to shared memory once, for all that read it",
    .description =
        "The `ttg.local_alloc` ops and conversions of one tile become one buffer, in the layout "
        "that costs least to write and read, and in which wgmma can read operand A in place. An "
        "operand that a loop does not change, and has no registers for, also gets a buffer. The "
        "pass takes no shared memory that would cost a resident block.",
    .uses = USES_TARGET,
    .run = share_buffers,
};
