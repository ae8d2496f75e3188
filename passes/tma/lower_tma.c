// Turns what is left of tensor maps' tt ops into ttng ops.
//
// Until now each access has had scratch for its block, so its plainest form is sure to fit: a
// buffer that lives only while the copy runs. Where there is room for more,
//   - a load is waited for at its first use, and its users read its buffer as they need it;
//   - a store in a loop keeps its buffer, and is waited for when that is needed again.
#include "analysis/global_memory.h"
#include "analysis/lifetimes.h"
#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/tma_format.h"
#include "passes/dot/tile_buffers.h"
#include "passes/list.h"
#include "passes/tma/tma_copies.h"
#include "utils/bits.h"

typedef struct Plan {
  Op op;
  // For a load, the last op that reads its buffer; for a store, the loop that keeps its buffer.
  // Null for the plainest form.
  Op extent;
} Plan;

// Planning

// Moves `last` to the op of its block that holds the latest read of a tile or of a view of it.
static bool extend_to_readers(Value tile, Op *last) {
  FOR_USES (use, tile) {
    Op user = use_op(use), holder = op_ancestor_in(user, op_block(*last));
    if (!exists(holder)) return false;
    if (op_is_before(*last, holder)) *last = holder;
    bool relays = is_tile_view(user) || only_stages_tile(user);
    if (relays && !extend_to_readers(op_result(user, 0), last)) return false;
  }
  return true;
}

static bool has_room(const PassRun *run, Lifetimes *memory, Op access, Op first, Op last) {
  Buffer *scratch = buffer_made_by(memory, access);
  Buffer *longer = reserve_buffer(memory, scratch->bytes, first, last);
  longer->alignment = scratch->alignment;
  Buffers replaced = {0};
  PUSH(run->arena, replaced, scratch);
  if (result_count(access)) add_tile_buffers(memory, op_result(access, 0), &replaced);
  if (buffers_fit_without(memory, replaced, run->target)) return true;
  longer->bytes = 0;
  return false;
}

static Op plan_load(const PassRun *run, Lifetimes *memory, Op load) {
  Op last = load;
  bool is_local = extend_to_readers(op_result(load, 0), &last) && !same(last, load);
  return is_local && has_room(run, memory, load, load, last) ? last : NO_OP;
}

static Op plan_store(const PassRun *run, Lifetimes *memory, Op store) {
  Op loop = NO_OP;
  for (Op op = op_parent(store); is_structured_control(op); op = op_parent(op))
    if (is_loop(op)) loop = op;
  return exists(loop) && has_room(run, memory, store, loop, loop) ? loop : NO_OP;
}

// Rewriting

// The copy must have read its block before anything can change that.
static Op latest_wait(Op load) {
  Op op = op_next(load);
  while (!op_uses(op, op_result(load, 0)) && !region_count(op) && !op_is_terminator(op) &&
         !may_write_global_memory(op))
    op = op_next(op);
  return op;
}

static void lower_descriptor_load(Arena *arena, Op load, bool is_kept) {
  Builder b = builder_before(arena, load);
  Type tile = result_type(load, 0);
  Swizzle swizzle = access_swizzle(load);
  Value zero = build_i32(&b, 0);
  Value always = build_int(&b, int_type(b.context, 1), true);
  Value buffer = build_ttg_local_alloc(&b, tile_buffer_type(tile, &swizzle, true), NO_VALUE);
  Value mbarriers = build_mbarriers(&b, 1), mbarrier = build_mbarrier(&b, mbarriers, zero);
  build_ttng_init_barrier(&b, mbarrier, 1);
  build_ttng_barrier_expect(&b, mbarrier, always, (int)shared_bytes(type_of(buffer)));
  build_tma_load(&b, load, &(Map){.arena = arena}, buffer, mbarrier, always);

  if (is_kept) b.before = latest_wait(load);
  build_mbarrier_wait(&b, mbarrier, zero);
  Op inval = build_ttng_inval_barrier(&b, mbarrier);
  b = builder_after(arena, inval);
  if (is_kept) read_tile_from(&b, op_result(load, 0), buffer);
  else replace_uses(op_result(load, 0), build_ttg_local_load(&b, tile, buffer, NO_VALUE));
  erase_op(load);
}

static void build_tma_store(Builder *b, Op store, Value buffer) {
  Value map = op_operand(store, 0);
  Values indices = values_from(op_operands(b->arena, store), 2);
  if (op_kind(store) == OP_TT_DESCRIPTOR_STORE)
    build_ttng_async_tma_copy_local_to_global(b, map, indices, buffer);
  else build_ttng_async_tma_reduce(b, map, indices, buffer, tt_descriptor_reduce_kind(store));
}

// Two bulk stores are in no order, so each starts with a wait, even if its buffer is new.
static void lower_descriptor_store(Arena *arena, Op store, Op loop) {
  Value tile = op_operand(store, 1);
  Swizzle swizzle = access_swizzle(store);
  Op extent = exists(loop) ? loop : store;
  Builder b = builder_before(arena, store), before = builder_before(arena, extent);
  Builder after = builder_after(arena, extent);
  before.loc = after.loc = b.loc;
  Value buffer =
      build_ttg_local_alloc(&before, tile_buffer_type(type_of(tile), &swizzle, true), NO_VALUE);
  if (exists(enclosing_op(store, OP_SCF_FOR)) || exists(enclosing_op(store, OP_SCF_WHILE)))
    build_ttng_async_tma_store_wait(&b, 0);
  build_ttg_local_store(&b, tile, buffer);
  build_tma_store(&b, store, buffer);
  build_ttng_async_tma_store_wait(&after, 0);
  build_ttg_local_dealloc(&after, buffer);
  erase_op(store);
}

// A tensor map lists dimensions from the innermost, and leaves out that one's stride.
static void lower_make_descriptor(Arena *arena, Op op) {
  Builder b = builder_before(arena, op);
  Type i32 = int_type(b.context, 32), i64 = int_type(b.context, 64);
  TmaFormat format = tma_format(result_type(op, 0));
  Values shape = tt_make_tensor_descriptor_shape(arena, op);
  Values strides = tt_make_tensor_descriptor_strides(arena, op);
  Values box = {0}, extents = {0}, byte_strides = {0}, steps = {0};
  for (int dim = shape.count - 1; dim >= 0; dim--) {
    PUSH(arena, box, build_int(&b, i32, format.box.size[dim]));
    PUSH(arena, extents, shape.at[dim]);
    PUSH(arena, steps, build_int(&b, i32, 1));
    if (dim == shape.count - 1) continue;
    PUSH(arena, byte_strides,
         build_arith_muli(&b, strides.at[dim], build_int(&b, i64, format.element_bytes)));
  }
  Value map = build_ttg_global_scratch_alloc(&b, pointer_type(int_type(b.context, 8)),
                                             TENSOR_MAP_SIZE, TENSOR_MAP_SIZE);
  bool fills_with_nan = tt_make_tensor_descriptor_padding(op) == PADDING_OPTION_NAN;
  build_ttng_tensormap_create(&b, map, tt_make_tensor_descriptor_base(op), box, extents,
                              byte_strides, steps, format.element, 0, format.swizzle_mode,
                              fills_with_nan);
  build_ttng_tensormap_fenceproxy_acquire(&b, map);
  replace_op(op, VALUES(build_ttng_reinterpret_tensor_descriptor(&b, result_type(op, 0), map)));
}

static bool makes_tensor_map(Op op) {
  return op_kind(op) == OP_TT_MAKE_TENSOR_DESCRIPTOR && is_tensor_map(result_type(op, 0));
}

static bool check_access(const PassRun *run, const Lifetimes *memory, Op op) {
  const char *problem = tensor_map_problem(operand_type(op, 0));
  if (problem) return op_error(op, "has a descriptor that TMA cannot take: %s", problem);
  if (!exists(encoding_of(accessed_tile(op))))
    return op_error(op, "has a tensor without a layout; run --convert-to-gpu before --%s",
                    run->pass->flag);
  return flow_start(&memory->flow, op) ||
         op_error(op, "cannot use shared memory inside %s", op_name(op_parent(op)));
}

static bool lower_tma(PassRun *run) {
  if (!pass_call(run, &expand_schedule_pass)) return false;
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module), makers = {0};
  Lifetimes *memory = NULL;
  VEC(Plan) plans = {0};
  FOR_EACH (op, ops) {
    if (makes_tensor_map(*op)) PUSH(arena, makers, *op);
    if (!is_tma_access(*op)) continue;
    if (!memory) memory = shared_lifetimes(arena, run->module);
    if (!check_access(run, memory, *op)) return false;
    PUSH(arena, plans, (Plan){*op, (result_count(*op) ? plan_load : plan_store)(run, memory, *op)});
  }
  // Loads go first, so that their waits can see the stores.
  FOR_EACH (plan, plans)
    if (result_count(plan->op)) {
      lower_descriptor_load(arena, plan->op, exists(plan->extent));
      plan->op = NO_OP;
    }
  FOR_EACH (plan, plans)
    if (exists(plan->op)) lower_descriptor_store(arena, plan->op, plan->extent);
  FOR_EACH (op, makers) lower_make_descriptor(arena, *op);
  return true;
}

const Pass lower_tma_pass = {
    .flag = "lower-tma",
    .summary = "Turn accesses through tensor maps into bulk copies",
    .description =
        "Applies to descriptors whose block has a shared layout. `tt.make_tensor_descriptor` "
        "builds a tensor map in global scratch, and each load, store and reduction goes through a "
        "buffer. If there is room, a load is waited for only at its first use, and a store in a "
        "loop only when its buffer is needed again. `--allocate-shared-memory` and "
        "`--convert-to-llvm` do this themselves if such ops are left.",
    .required = true,
    .uses = USES_TARGET,
    .run = lower_tma,
};
