// An asynchronous op touches its buffer at some time between its start and its wait. So it follows
// earlier accesses where it starts, and later accesses follow it from the wait on. A TMA load needs
// nothing after its wait, since every thread sees the mbarrier for itself.
#include "analysis/shared_steps.h"

#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/threads.h"
#include "gpu/tensor_access.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

static const Access READ = {.writes = false}, WRITE = {.writes = true};
static const Access LEADER_WRITE = {.writes = true, .by_leader = true};

static Access to_buffers(const Lifetimes *memory, Access access, Buffers buffers) {
  FOR_EACH (buffer, buffers) {
    int64_t offset = attr_int_or(op_attr((*buffer)->op, memory->space->offset_attribute), 0);
    PUSH(memory->arena, access.ranges, (ByteRange){offset, offset + (*buffer)->bytes});
  }
  return access;
}

// A view touches all of its buffer, unless it is a stage with a constant number.
static Access to_view(const Lifetimes *memory, Access kind, Value memdesc) {
  Access access = to_buffers(memory, kind, buffers_viewed(memory, memdesc));
  Op view = defined_by(memdesc, OP_TTG_MEMDESC_INDEX);
  Op alloc = exists(view) ? defined_by(ttg_memdesc_index_src(view), OP_TTG_LOCAL_ALLOC) : NO_OP;
  int64_t stage;
  if (!exists(alloc) || !match_int(ttg_memdesc_index_index(view), &stage)) return access;
  MemDesc whole = memdesc_of(result_type(alloc, 0));
  bool has_stages = whole.shape.rank > encoding_rank(whole.encoding);
  if (!has_stages || stage < 0 || stage >= whole.shape.size[0]) return access;
  FOR_EACH (range, access.ranges) {
    int64_t bytes = shared_bytes(type_of(memdesc));
    range->start += stage * bytes;
    range->end = range->start + bytes;
  }
  return access;
}

static Step plain_step(Access access) { return (Step){.first = access, .last = access}; }

static Step scratch_step(const Lifetimes *memory, Op op) {
  Buffer *buffer = buffer_made_by(memory, op);
  if (!buffer || !buffer->is_scratch) return (Step){0};
  Buffers scratch = {&buffer, 1};
  if (op_access(op, IN_GLOBAL_MEMORY).by_leader)
    return plain_step(to_buffers(memory, LEADER_WRITE, scratch));
  return (Step){.first = to_buffers(memory, WRITE, scratch),
                .holds_barrier = true,
                .last = to_buffers(memory, READ, scratch)};
}

// What a wait hands back to the threads. Only copies write their buffers.
static Access awaited_access(const Lifetimes *memory, const Point *point, const Effect *wait) {
  Access kind = {.writes = wait->queue == COPY_QUEUE, .proxy = wait->proxy};
  return to_buffers(memory, kind, memory->awaited[point->index]);
}

// A signal counts as a write: a thread that missed a phase would wait for ever, so all must have
// seen it before the next. One that follows the op's own barrier or copy is ordered by that.
static void add_access(const Lifetimes *memory, Step *step, const Effect *effect) {
  if (effect->action == SIGNALS && (step->holds_barrier || step->first.ranges.count)) return;
  Access kind = {{0}, effect->action != READS, effect->proxy, effect->by_leader};
  Access access = effect->queue == MULTIPLY_QUEUE
                      ? to_buffers(memory, kind, buffers_viewed(memory, effect->on))
                      : to_view(memory, kind, effect->on);
  FOR_EACH (range, step->first.ranges) PUSH(memory->arena, access.ranges, *range);
  step->first = access;
  if (!effect->queue && effect->action != SIGNALS) step->last = step->first;
}

static void add_effect(const Lifetimes *memory, const Point *point, Step *step,
                       const Effect *effect) {
  step->holds_barrier |= effect->action == MEETS;
  step->is_fence |= effect->action == FENCES;
  step->uses_mbarrier |= effect->action == SIGNALS || effect->action == WAITS || effect->by_leader;
  if (effect->action == SIGNALS && exists(effect->on))
    step->signalled = to_view(memory, (Access){.writes = true}, effect->on);
  if (is_access(effect->action) || effect->action == SIGNALS) add_access(memory, step, effect);
  if (effect->action != WAITS || effect->queue == BULK_LOAD_QUEUE) return;
  Access awaited = awaited_access(memory, point, effect);
  FOR_EACH (range, step->first.ranges) PUSH(memory->arena, awaited.ranges, *range);
  step->last = awaited;
}

static bool ends_concurrent_region(Op op) {
  Op holder = op_parent(op);
  return op_is_terminator(op) && !successor_count(op) &&
         (concurrent_region_count(holder) ||
          (op_is_terminator(holder) && concurrent_region_count(op_parent(holder))));
}

static bool has_one_address(Value buffer) {
  if (exists(defining_op(buffer))) return op_kind(defining_op(buffer)) == OP_TTG_LOCAL_ALLOC;
  Block block = value_block(buffer);
  return op_kind(block_parent(block)) == OP_TTG_WARP_SPECIALIZE_PARTITIONS &&
         same(block, first_block(block_region(block)));
}

// Two stages of one buffer are the same or lie apart, and the layout fixes who writes what in each.
// Of the warps with copies only one stores, but lanes with copies all do.
static bool keeps_its_bytes(Op op) {
  if (op_kind(op) != OP_TTG_LOCAL_STORE || module_num_ctas(op) > 1) return false;
  Op stage = defined_by(ttg_local_store_dst(op), OP_TTG_MEMDESC_INDEX);
  if (!exists(stage) || !has_one_address(ttg_memdesc_index_src(stage))) return false;
  Layout layout = layout_of(type_of(ttg_local_store_src(op)));
  return layout_copy_mask(&layout) % WARP_SIZE == 0;
}

static Step step_at(const Lifetimes *memory, const Point *point) {
  Op op = point->op;
  Step step = scratch_step(memory, op);
  if (concurrent_region_count(op) || ends_concurrent_region(op))
    return (Step){.first = step.first, .holds_barrier = true};
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->memory == IN_SHARED_MEMORY) add_effect(memory, point, &step, effect);
  step.keeps_its_bytes = keeps_its_bytes(op);
  return step;
}

// With four warps, each reaches only its own lanes, whatever it does there.
static void note_owners(TensorUse *use, Op op, Value view) {
  Type tensor = result_type(op, 0);
  for (int i = 0; i < operand_count(op); i++)
    if (is_tensor(operand_type(op, i))) tensor = operand_type(op, i);
  Layout layout = layout_of(tensor);
  Bases groups = bases_slice(&layout.warps, floor_log2(TMEM_WARPS),
                             MAX(0, layout.warps.count - floor_log2(TMEM_WARPS)));
  if (!groups.count) {
    use->view = use->layout = op_context(op).ptr;
  } else if (bases_find(&groups, 0) < 0 && exists(defined_by(view, OP_TTNG_TMEM_ALLOC))) {
    use->view = view.ptr;
    use->layout = tensor.ptr;
  }
}

static TensorUse tensor_use(const Lifetimes *columns, Op op) {
  TensorUse use = {0};
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects) {
    if (effect->memory != IN_TENSOR_MEMORY || !is_access(effect->action)) continue;
    use.access = to_buffers(columns, use.access, buffers_viewed(columns, effect->on));
    use.access.writes |= effect->action != READS;
    use.by_threads = !effect->queue;
    if (use.by_threads) note_owners(&use, op, effect->on);
  }
  return use;
}

Step *shared_steps(const Lifetimes *memory) {
  Points points = memory->flow.points;
  Step *steps = NEW(memory->arena, Step, points.count);
  Op module = points.count ? op_parent(points.at[0]->op) : NO_OP;
  bool has_columns = exists(module) && exists(op_attr(module, TENSOR_COLUMNS_ATTRIBUTE));
  const Lifetimes *columns =
      has_columns ? lifetimes_in(memory->arena, module, &tensor_space) : NULL;
  for (int i = 0; i < points.count; i++) {
    if (points.at[i]->kind != POINT_OP) continue;
    steps[i] = step_at(memory, points.at[i]);
    if (columns) steps[i].tensor = tensor_use(columns, points.at[i]->op);
  }
  return steps;
}

static bool overlap(const Access *a, const Access *b) {
  FOR_EACH (x, a->ranges)
    FOR_EACH (y, b->ranges)
      if (x->start < y->end && y->start < x->end) return true;
  return false;
}

bool accesses_race(const Access *earlier, const Access *later) {
  return (earlier->writes || later->writes) && !(earlier->by_leader && later->by_leader) &&
         overlap(earlier, later);
}

bool steps_race(const Step *earlier, const Step *later) {
  if (earlier == later && later->keeps_its_bytes) return false;
  const TensorUse *a = &earlier->tensor, *b = &later->tensor;
  bool keep_to_their_warps = a->view && a->view == b->view && a->layout == b->layout;
  bool reuses_bytes = later->first.writes && !later->uses_mbarrier;
  return accesses_race(&earlier->last, &later->first) ||
         (reuses_bytes && overlap(&earlier->signalled, &later->first)) ||
         (a->by_threads && !keep_to_their_warps && accesses_race(&a->access, &b->access));
}

bool needs_proxy_fence(const Access *earlier, const Access *later) {
  return (earlier->writes || later->writes) && earlier->proxy == PROXY_GENERIC &&
         later->proxy == PROXY_ASYNC && overlap(earlier, later);
}
