// A kernel with dots waits in turn for each load that no schedule runs ahead, since ptxas moves
// none past a barrier. So they start as early as they can, and tiles go straight to shared memory:
//
//   %k = tt.load %pk                       %g = tt.load %pg
//   %ks = ttg.local_alloc %k               ttg.async_copy_global_to_local %pk, %ks
//   ... the first dot ...            ->    ttg.async_copy_global_to_local %pv, %vs
//   %g = tt.load %pg                       ttg.async_wait {num = 1}
//   %v = tt.load %pv                       ... the first dot ...
//   %vs = ttg.local_alloc %v               ttg.async_wait {num = 0}
//   ... the second dot ...                 ... the second dot ...
#include "analysis/alignment.h"
#include "analysis/async_copy.h"
#include "analysis/global_memory.h"
#include "analysis/pressure.h"
#include "analysis/rare_paths.h"
#include "analysis/scratch.h"
#include "analysis/staggering.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "ir/rewrite.h"
#include "ir/stretch.h"
#include "passes/dot/free_room.h"
#include "passes/dot/head_start.h"
#include "passes/dot/tile_buffers.h"
#include "passes/layout/sink.h"
#include "passes/list.h"
#include "passes/schedule/running_ahead.h"
#include "utils/bits.h"

typedef struct TileCopy {
  Op load, start;
  Type buffer;
  int contiguity;
} TileCopy;
typedef VEC(TileCopy) TileCopies;

typedef struct Planner {
  const PassRun *run;
  GlobalMemory *global;
  const Alignments *alignments;
  Lifetimes *shared;
  int64_t room;
  TileCopies copies;
} Planner;

// Which loads

// One that is handed to a loop's next iteration runs ahead already.
static bool is_used_in_its_block(Op load) {
  FOR_USES (use, op_result(load, 0))
    if (op_is_terminator(use_op(use)) || !exists(op_ancestor_in(use_op(use), op_block(load))))
      return false;
  return op_is_used(load);
}

// Warps that take turns may use no shared memory but their rings.
static void add_loads(Arena *arena, Op holder, Ops *loads) {
  for (int region = 0; region < region_count(holder) && !is_staggered(holder); region++) {
    if (is_rare_region(holder, region)) continue;
    FOR_BLOCKS (block, op_region(holder, region))
      FOR_OPS (op, block)
        if (is_structured_control(op)) add_loads(arena, op, loads);
        else if (is_plain_load(op) && is_used_in_its_block(op)) PUSH(arena, *loads, op);
  }
}

// TUNING: on an H200 this gains up to 1.7 times in a loop, which waits in every iteration. Outside
// one, the registers were worth more as another resident block.
enum { MOST_REGISTERS_IN_LOOP = 32 };

static bool is_copyable_tile(Op load) {
  return rank_of(result_type(load, 0)) == 2 && fills_with_zero_bits(tt_load_other(load));
}

// Scalars and short vectors wait in registers, and in a loop so do tiles that cannot be copied.
static void start_register_loads(const PassRun *run, GlobalMemory *memory, Ops loads) {
  Map spare_in = {.arena = run->arena};
  FOR_EACH (load, loads) {
    bool is_in_loop = op_kind(op_parent(*load)) == OP_SCF_FOR;
    int64_t most = is_in_loop && !is_copyable_tile(*load) ? MOST_REGISTERS_IN_LOOP : FEW_REGISTERS;
    int64_t needed = MAX(1, registers_for(result_type(*load, 0)));
    Ops starts = needed <= most ? earlier_starts(memory, *load) : (Ops){0};
    if (starts.count < 2) continue;
    int64_t *spare = map_get(&spare_in, op_block(*load).ptr);
    if (!spare) {
      map_put(&spare_in, op_block(*load).ptr, spare = NEW(run->arena, int64_t, 1));
      *spare = spare_registers(run->arena, op_parent(*load),
                               is_in_loop ? FOR_LOADS_AHEAD : FOR_LOADS_AFTER_LOOP);
    }
    if (needed > *spare || !pass_allows_rewrite(run, *load)) continue;
    *spare -= needed;
    start_before(run->arena, *load, LAST(starts));
  }
}

// Where a tile is read

// The ops of the load's block between which its buffer would be read.
static void widen(Stretch *stretch, Op op, Block block) {
  op = op_ancestor_in(op, block);
  stretch_widen(stretch, exists(op) ? op : last_op(block));
}

static Op place_of_read(Op conversion) {
  Op place = latest_place(conversion);
  return exists(place) ? place : conversion;
}

// A conversion becomes a read, which `sinks` to its first user.
static void add_reads(Stretch *stretch, Value value, Block block, bool sinks) {
  FOR_USES (use, value) {
    Op user = use_op(use);
    if (only_stages_tile(user) || is_tile_view(user))
      add_reads(stretch, op_result(user, 0), block, sinks);
    else if (sinks && op_kind(user) == OP_TTG_CONVERT_LAYOUT)
      widen(stretch, place_of_read(user), block);
    else widen(stretch, user, block);
  }
}

static Stretch reads_of(Op load, bool sinks) {
  Stretch stretch = {0};
  add_reads(&stretch, op_result(load, 0), op_block(load), sinks);
  return stretch;
}

// A copy reads until it is waited for, and other threads know that it has from the barrier before
// the buffer's first read. A store through the same base must come after that.
static bool is_overwritten_early(GlobalMemory *memory, Op load, Op first_read) {
  if (is_structured_control(first_read) || op_is_terminator(first_read))
    return writes_through_base_of(memory, enclosing_op(load, OP_TT_FUNC), load);
  for (Op op = load; !same(op, first_read); op = op_next(op))
    if (writes_through_base_of(memory, op_next(op), load)) return true;
  return false;
}

// Planning

static int64_t bytes_live_at(const Lifetimes *memory, Op op) {
  int64_t bytes = 0;
  FOR_EACH (buffer, memory->live[flow_start(&memory->flow, op)->index]) bytes += (*buffer)->bytes;
  return bytes;
}

// The last of the starts on the way to which there is room. Copies keep their order, since they are
// waited for in it.
static int farthest_start(const Planner *p, const TileCopy *copy, Ops starts) {
  Op previous = p->copies.count ? LAST(p->copies).start : NO_OP;
  if (exists(previous) && !same(op_block(previous), op_block(copy->load))) previous = NO_OP;
  int64_t room_for_others = p->room - shared_bytes(copy->buffer);
  Op op = copy->load;
  for (int i = 0; i < starts.count; i++)
    for (; !same(op, starts.at[i]); op = op_previous(op)) {
      if (same(op, previous)) {
        starts.at[i] = op;
        return i;
      }
      if (bytes_live_at(p->shared, op_previous(op)) > room_for_others) return i - 1;
    }
  return starts.count - 1;
}

static bool can_be_copied(const Planner *p, Op load) {
  Type type = result_type(load, 0);
  if (!is_register_encoding(encoding_of(type)) || !is_copyable_tile(load) ||
      number_bits(element_type(type)) <= 1)
    return false;
  Layout layout = layout_of(type);
  return !layout_copy_mask(&layout) && flow_start(&p->shared->flow, load) &&
         access_width(p->alignments, load).elements * stored_bytes(type) >= MIN_COPY_BYTES;
}

static void plan_copy(Planner *p, Op load) {
  if (!can_be_copied(p, load)) return;
  Value tile = op_result(load, 0);
  Stretch reads = reads_of(load, true);
  if (!exists(reads.first) || is_overwritten_early(p->global, load, reads.first)) return;
  AccessWidth width = access_width(p->alignments, load);
  Swizzle swizzle = swizzle_for_copy(p->run->arena, tile, width.dim, p->run->target);
  TileCopy copy = {load, .buffer = tile_buffer_type(type_of(tile), &swizzle, true),
                   copy_contiguity(operand_type(load, 0), width)};
  Buffers replaced = {0};
  add_tile_buffers(p->shared, tile, &replaced);
  // A tile that would not cross shared memory does so only to get ahead of a barrier. Nor does a
  // tiny one gain from a copy otherwise.
  int nearest = replaced.count && registers_for(type_of(tile)) > FEW_REGISTERS ? 0 : 1;
  Ops starts = earlier_starts(p->global, load);
  int chosen = farthest_start(p, &copy, starts);
  if (chosen < nearest || !pass_allows_rewrite(p->run, load)) return;
  for (;; chosen = nearest + (chosen - nearest) / 2) {
    copy.start = starts.at[chosen];
    if (reserve_within(p->shared, p->room, copy.buffer, copy.start, reads.last, replaced)) break;
    if (chosen == nearest) return;
  }
  PUSH(p->run->arena, p->copies, copy);
}

// Rewriting

// Its own thread's part must have come before anything may overwrite that.
static Op place_of_wait(GlobalMemory *memory, Op load, Op first_read) {
  Op place = op_next(load);
  while (!same(place, first_read) && !holds_load_back(memory, load, place) &&
         !releases_within(memory->arena, place))
    place = op_next(place);
  return place;
}

static Op first_plain_user(Op load) {
  Stretch stretch = {0};
  FOR_USES (use, op_result(load, 0))
    if (!only_stages_tile(use_op(use)) && op_kind(use_op(use)) != OP_TTG_CONVERT_LAYOUT)
      widen(&stretch, use_op(use), op_block(load));
  return exists(stretch.first) ? stretch.first : load;
}

// Returns the wait, whose token is that of the copy's group.
static Op build_copy(GlobalMemory *memory, const TileCopy *copy, Value buffer) {
  Op load = copy->load;
  FOR_USES (use, op_result(load, 0)) {
    Op user = use_op(use);
    if (op_kind(user) == OP_TTG_CONVERT_LAYOUT && !same(place_of_read(user), user))
      move_before(user, place_of_read(user));
  }
  Builder b = builder_before(memory->arena, load);
  Type token = token_type(b.context);
  Value started = build_ttg_async_copy_global_to_local(&b, token, tt_load_ptr(load), buffer,
                                                       tt_load_mask(load), tt_load_other(load));
  ttg_async_copy_global_to_local_set_cache(defining_op(started), tt_load_cache(load));
  ttg_async_copy_global_to_local_set_contiguity(defining_op(started), copy->contiguity);
  Value group = build_ttg_async_commit_group(&b, token, VALUES(started));
  b.before = place_of_wait(memory, load, reads_of(load, false).first);
  return defining_op(build_ttg_async_wait(&b, token, VALUES(group), 0));
}

// Lets the wait leave the later groups alone. It goes if an earlier one has covered its group.
static void count_later_groups(Op wait) {
  int later = 0;
  bool is_covered = false;
  for (Op op = op_next(defining_op(op_operand(wait, 0))); !same(op, wait); op = op_next(op)) {
    later += op_kind(op) == OP_TTG_ASYNC_COMMIT_GROUP;
    is_covered |= op_kind(op) == OP_TTG_ASYNC_WAIT && ttg_async_wait_num(op) <= later;
  }
  if (is_covered) erase_op(wait);
  else ttg_async_wait_set_num(wait, later);
}

static void rewrite(Planner *p) {
  Arena *arena = p->run->arena;
  // The buffers mark the places first, since one load may take along the op at another's start.
  Values buffers = {0};
  FOR_EACH (copy, p->copies) {
    Builder b = builder_before(arena, copy->start);
    b.loc = op_loc(copy->load);
    PUSH(arena, buffers, build_ttg_local_alloc(&b, copy->buffer, NO_VALUE));
  }
  for (int i = 0; i < buffers.count; i++) {
    start_before(arena, p->copies.at[i].load, defining_op(buffers.at[i]));
    move_before(defining_op(buffers.at[i]), p->copies.at[i].load);
  }
  Map waits = {.arena = arena};
  for (int i = 0; i < buffers.count; i++)
    set_add(&waits, build_copy(p->global, &p->copies.at[i], buffers.at[i]).ptr);
  for (int i = 0; i < buffers.count; i++) {
    Op load = p->copies.at[i].load;
    Builder b = builder_before(arena, first_plain_user(load));
    read_tile_from(&b, op_result(load, 0), buffers.at[i]);
    erase_op(load);
  }
  Ops ops = ops_under(arena, p->run->module);
  FOR_EACH (op, ops) {
    if (!set_has(&waits, op->ptr)) continue;
    move_before(*op, place_before_operand_reads(*op));
    count_later_groups(*op);
  }
}

static bool copy_tiles(PassRun *run) {
  Ops loads = {0};
  FOR_OPS (function, op_body(run->module, 0))
    if (op_kind(function) == OP_TT_FUNC && multiplies(run->arena, function))
      add_loads(run->arena, function, &loads);
  if (!loads.count || !module_num_warps(run->module)) return true;
  Planner p = {run, global_memory_of(run->arena, run->module)};
  start_register_loads(run, p.global, loads);
  if (!target_has(run->target, FEATURE_ASYNC_COPY) || module_num_ctas(run->module) > 1) return true;
  p.alignments = analyze_alignments(run->arena, run->module);
  p.shared = shared_lifetimes(run->arena, run->module);
  p.room = free_shared_room(p.shared, run->module, run->target);
  FOR_EACH (load, loads) plan_copy(&p, *load);
  if (p.copies.count) rewrite(&p);
  return true;
}

const Pass copy_tiles_pass = {
    .flag = "copy-tiles",
    .summary = "Start the loads that are not pipelined early, and copy tiles to shared memory",
    .description =
        "In a function with dots, each load moves up its block, past the barriers that ptxas would "
        "not take it past, but not past a store that it may see. From sm_80 on, a tile then "
        "becomes "
        "an asynchronous copy that is waited for where it is first read. The pass takes no shared "
        "memory that would cost a resident block.",
    .uses = USES_TARGET,
    .run = copy_tiles,
};
