// A load that has neither registers nor shared memory to run ahead in can still have its tile
// brought to the L2 cache, which no store makes wrong:
//
//   for i in range(n):                for i in range(n):
//     x = load(p + i * k)      ->       x = load(p + i * k); prefetch(p + (i + 1) * k, i + 1 < n)
//     ... dot, store ...                ... dot, store ...
//
// Outside a loop, a tile that is loaded after a dot is prefetched before it.
#include "analysis/alignment.h"
#include "analysis/flow.h"
#include "analysis/global_memory.h"
#include "analysis/rare_paths.h"
#include "analysis/staggering.h"
#include "dialects/hints.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "passes/compare.h"
#include "passes/dot/head_start.h"
#include "passes/layout/layout_rules.h"
#include "passes/layout/recompute.h"
#include "passes/list.h"
#include "passes/schedule/iteration.h"
#include "passes/schedule/loop_slice.h"
#include "passes/schedule/recurrence.h"
#include "utils/bits.h"

// TUNING: on an H200, one request for 64 bytes did better than one for 32 or for 128.
enum { BYTES_PER_REQUEST = 64, LEAST_RUN_BYTES = 32 };

// TUNING: from 100 kernels of eleven libraries on an H200. Smaller tiles lost as often as they
// gained. So did larger blocks, which keep memory busy by themselves, and attention's loops.
enum { LEAST_TILE_BYTES = 8192, MOST_WARPS = 8 };

// TUNING: on an H100, eight of nine norms' loops that load so much in each iteration lost by it.
enum { BUSY_ITERATION_BYTES = 128 << 10 };
// TUNING: ten for each multiprocessor of an H100. With more, one program's loads fill the waits of
// another, and requests made loops up to 1.6 times as slow.
enum { MOST_PROGRAMS = 1320 };

typedef struct Prefetch {
  Op load;
  int dim, run;
} Prefetch;
typedef VEC(Prefetch) Prefetches;

// Which loads

static bool is_awaited_in_its_block(Op op) {
  if (op_kind(op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL) {
    Op alloc = defined_by(ttg_async_copy_global_to_local_result(op), OP_TTG_LOCAL_ALLOC);
    return exists(alloc) && same(op_block(alloc), op_block(op));
  }
  return is_plain_load(op) && op_kind(only_user(op_result(op, 0))) != OP_SCF_YIELD;
}

static bool has_any(const Map *values, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (set_has(values, op_operand(op, i).ptr)) return true;
  return false;
}

// Requests of all programs for the same weights queue up, which made norms twice as slow.
static Map values_that_differ_by_program(Arena *arena, Ops ops) {
  Map values = {.arena = arena};
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_TT_GET_PROGRAM_ID && !has_any(&values, *op)) continue;
    Values made = op_results(arena, *op);
    if (is_loop(*op)) made = values_concat(arena, made, block_arguments(arena, op_body(*op, 0)));
    FOR_EACH (value, made) set_add(&values, value->ptr);
  }
  return values;
}

static int64_t tile_bytes(Op access) {
  Type pointers = operand_type(access, 0);
  return element_count(pointers) * stored_bytes(pointee_type(pointers));
}

static int64_t bytes_loaded_in(Block block) {
  int64_t bytes = 0;
  FOR_OPS (op, block)
    if (is_tensor_access(op) && is_awaited_in_its_block(op)) bytes += tile_bytes(op);
  return bytes;
}

// A tile of scales may be one row, many times over.
static int64_t distinct_bytes(const Alignments *alignments, Op access) {
  return tile_bytes(access) >> count_ones(value_constant_bits(alignments, op_operand(access, 0)));
}

// A loop that stores a running state is mostly one of a few long programs.
static bool leaves_memory_idle(Arena *arena, Op holder) {
  if (op_kind(holder) != OP_SCF_FOR) return multiplies(arena, holder);
  if (bytes_loaded_in(op_body(holder, 0)) >= BUSY_ITERATION_BYTES) return false;
  if (stores_running_state(arena, holder)) return true;
  FOR_OPS (op, op_body(holder, 0))
    if (op_kind(op) == OP_TT_REDUCE) return false;
  return multiplies(arena, holder) && !is_staggered(holder);
}

static Prefetches plan_prefetches(Arena *arena, Op module) {
  Ops ops = ops_under(arena, module);
  Map own = values_that_differ_by_program(arena, ops), asked = {.arena = arena}, idle = asked;
  const Alignments *alignments = NULL;
  Prefetches prefetches = {0};
  FOR_EACH (op, ops) {
    if (!is_tensor_access(*op) || !is_awaited_in_its_block(*op) || runs_rarely(*op)) continue;
    Op holder = op_parent(*op);
    if (set_add(&asked, holder.ptr) && leaves_memory_idle(arena, holder))
      set_add(&idle, holder.ptr);
    Value pointers = op_operand(*op, 0);
    int bytes = stored_bytes(pointee_type(type_of(pointers)));
    if (!set_has(&idle, holder.ptr) || !set_has(&own, pointers.ptr) ||
        tile_bytes(*op) < LEAST_TILE_BYTES)
      continue;
    if (!alignments) alignments = analyze_alignments(arena, module);
    if (distinct_bytes(alignments, *op) < LEAST_TILE_BYTES) continue;
    int dim = widest_access(alignments, *op).dim;
    int run = MIN(value_contiguity(alignments, pointers, dim), BYTES_PER_REQUEST / bytes);
    if (run * bytes >= LEAST_RUN_BYTES) PUSH(arena, prefetches, (Prefetch){*op, dim, run});
  }
  return prefetches;
}

// Rewriting

// Each thread has whole runs, and so makes few requests.
static Attr encoding_of_runs(const Prefetch *p, Type pointers) {
  Shape shape = shape_of(pointers);
  Blocking blocking = unit_blocking(shape.rank);
  blocking.size_per_thread[p->dim] = p->run;
  blocking.order[shape.rank - 1 - p->dim] = blocking.order[0];
  blocking.order[0] = p->dim;
  blocking_spread_threads(&blocking, &shape, encoding_team(encoding_of(pointers)).warps);
  return blocked_encoding(op_context(p->load), &blocking);
}

static Op build_prefetch(Builder *b, const Prefetch *p, Value pointers, Value mask) {
  if (can_recompute(pointers) && (!exists(mask) || can_recompute(mask))) {
    Attr runs = encoding_of_runs(p, type_of(pointers));
    pointers = recompute_in(b->arena, pointers, runs);
    if (exists(mask)) mask = recompute_in(b->arena, mask, runs);
  }
  b->loc = op_loc(p->load);
  return build_ttg_prefetch(b, pointers, mask, p->dim, p->run);
}

// False if the addresses are the same in each iteration, or need more than arithmetic.
static bool find_ops_for_next_addresses(Arena *arena, Op load, Ops *ops) {
  LoopSlice slice = slice_new(arena, op_parent(load));
  slice_add_value(&slice, op_operand(load, 0));
  if (!slice.members.count) return false;
  if (exists(access_mask(load))) slice_add_value(&slice, access_mask(load));
  *ops = slice_ops(&slice);
  FOR_EACH (op, *ops)
    if (!moves_with_load(*op)) return false;
  return true;
}

// So that none of them waits for a request.
static Op place_after_loads_from(Op load) {
  Op place = load;
  for (Op op = load; !op_is_terminator(op); op = op_next(op))
    if (op_access(op, IN_GLOBAL_MEMORY).action == READS) place = op_next(op);
    else if (!moves_with_load(op)) break;
  return place;
}

// Hints may be false in an iteration that never comes.
static void copy_all_for(Builder *b, Ops ops, Iteration *iteration) {
  FOR_EACH (op, ops) {
    copy_for(b, *op, iteration);
    drop_hints(op_previous(b->before));
  }
}

static Value build_has_few_programs(Builder *b) {
  Type i32 = int_type(b->context, 32);
  Value programs = build_tt_get_num_programs(b, i32, 0);
  for (int axis = 1; axis < 3; axis++)
    programs = build_arith_muli(b, programs, build_tt_get_num_programs(b, i32, axis));
  return build_compare(b, CMPI_ULE, programs, build_int(b, i32, MOST_PROGRAMS));
}

static void prefetch_for_next_iteration(const PassRun *run, const Prefetch *p) {
  Ops ops;
  if (!find_ops_for_next_addresses(run->arena, p->load, &ops) || !pass_allows_rewrite(run, p->load))
    return;
  Builder b = builder_before(run->arena, place_after_loads_from(p->load));
  Values arguments = block_arguments(run->arena, op_block(p->load));
  Value always = build_int(&b, int_type(b.context, 1), true);
  Iteration *now = iteration_at(run->arena, op_parent(p->load), arguments.at[0], always, NULL);
  map_values(&now->map, arguments, arguments);
  copy_all_for(&b, ops, now);
  Iteration *next = next_iteration(&b, now);
  copy_all_for(&b, ops, next);
  Builder before = builder_before(run->arena, op_parent(p->load));
  Value is_wanted = build_arith_andi(&b, next->comes, build_has_few_programs(&before));
  Value mask = build_stricter_mask(&b, p->load, value_in(next, access_mask(p->load)), is_wanted);
  build_prefetch(&b, p, value_in(next, op_operand(p->load, 0)), mask);
}

static void prefetch_before_first_wait(const PassRun *run, const Prefetch *p) {
  Op wait = first_wait_before(run->arena, p->load);
  if (!exists(wait) || !pass_allows_rewrite(run, p->load)) return;
  Builder b = builder_before(run->arena, p->load);
  start_before(run->arena, build_prefetch(&b, p, op_operand(p->load, 0), access_mask(p->load)),
               wait);
}

static bool prefetch_loads(PassRun *run) {
  Team team = module_team(run->module);
  if (!module_num_warps(run->module) || team.warps > MOST_WARPS || team.blocks > 1) return true;
  Prefetches prefetches = plan_prefetches(run->arena, run->module);
  FOR_EACH (p, prefetches)
    if (op_kind(op_parent(p->load)) == OP_SCF_FOR) prefetch_for_next_iteration(run, p);
    else prefetch_before_first_wait(run, p);
  if (prefetches.count) erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass prefetch_loads_pass = {
    .flag = "prefetch-loads",
    .summary = "Bring to the L2 cache the tiles of loads that could not start early",
    .description =
        "In a loop that stores and carries floats, or that has a dot and no reduction, a "
        "`ttg.prefetch` asks for the next iteration's tile. Elsewhere in code with dots, it asks "
        "for a tile before the first wait that its address allows. It leaves out tiles under 8 KB, "
        "those that all programs share, clusters, blocks of more than 8 warps, and loops that load "
        "128 KB in each iteration. A loop makes no requests in a grid of over 1,320 programs.",
    .run = prefetch_loads,
};
