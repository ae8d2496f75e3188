// An asynchronous op touches its buffer at some time between its start and its wait. So it follows
// earlier accesses where it starts, and later accesses follow it from the wait on. A TMA load needs
// nothing after its wait, since every thread sees the mbarrier for itself.
#include "analysis/shared_steps.h"

#include "analysis/scratch.h"
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"

static const Access READ = {.writes = false}, WRITE = {.writes = true};
static const Access COPY_WRITE = {.writes = true, .proxy = PROXY_NONE};
static const Access ASYNC_READ = {.proxy = PROXY_ASYNC};
static const Access ASYNC_WRITE = {.writes = true, .proxy = PROXY_ASYNC};
static const Access LEADER_WRITE = {.writes = true, .by_leader = true};
static const Access SIGNAL = {.writes = true, .proxy = PROXY_NONE, .by_leader = true};

static Access to_buffers(const SharedMemory *memory, Access access, Buffers buffers) {
  FOR_EACH (buffer, buffers) {
    int64_t offset = attr_int_or(op_attr((*buffer)->op, OFFSET_ATTRIBUTE), 0);
    PUSH(memory->arena, access.ranges, (ByteRange){offset, offset + (*buffer)->bytes});
  }
  return access;
}

// A view touches all of its buffer, unless it is a stage with a constant number.
static Access to_view(const SharedMemory *memory, Access kind, Value memdesc) {
  Access access = to_buffers(memory, kind, shared_memory_viewed(memory, memdesc));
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

static Step scratch_step(const SharedMemory *memory, Op op) {
  Buffer *buffer = shared_memory_buffer(memory, op);
  if (!buffer) return (Step){0};
  Buffers scratch = {&buffer, 1};
  if (op_kind(op) == OP_TTNG_TENSORMAP_CREATE)
    return plain_step(to_buffers(memory, LEADER_WRITE, scratch));
  return (Step){.first = to_buffers(memory, WRITE, scratch),
                .holds_barrier = true,
                .last = to_buffers(memory, READ, scratch)};
}

static Step multiply_step(const SharedMemory *memory, Op op, Buffers awaited) {
  Step step = {.first = to_buffers(memory, ASYNC_READ, shared_memory_operands(memory, op))};
  if (!ttng_warp_group_dot_is_async(op)) step.last = to_buffers(memory, step.first, awaited);
  return step;
}

static Step step_at(const SharedMemory *memory, const Point *point) {
  Op op = point->op;
  Value first = op_operand(op, 0);
  Buffers awaited = memory->awaited[point->index];
  switch (op_kind(op)) {
  case OP_TTG_WARP_SPECIALIZE:
    return (Step){.first = scratch_step(memory, op).first, .holds_barrier = true};
  case OP_TTG_WARP_YIELD:
  case OP_TTG_WARP_RETURN:
  case OP_TTG_LOCAL_BARRIER:
  case OP_GPU_BARRIER: return (Step){.holds_barrier = true};
  case OP_TTNG_FENCE_ASYNC_SHARED: return (Step){.is_fence = true};

  case OP_TTG_LOCAL_LOAD: return plain_step(to_view(memory, READ, first));
  case OP_TTG_LOCAL_STORE: return plain_step(to_view(memory, WRITE, ttg_local_store_dst(op)));
  case OP_TTG_LOCAL_ALLOC:
    return exists(first) ? plain_step(to_view(memory, WRITE, op_result(op, 0))) : (Step){0};

  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
    return (Step){.first = to_view(memory, COPY_WRITE, ttg_async_copy_global_to_local_result(op))};
  case OP_TTG_ASYNC_WAIT: return (Step){.last = to_buffers(memory, COPY_WRITE, awaited)};

  case OP_TTNG_WARP_GROUP_DOT: return multiply_step(memory, op, awaited);
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
    return (Step){.first =
                      to_view(memory, ASYNC_WRITE, ttng_async_tma_copy_global_to_local_result(op))};
  case OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL:
  case OP_TTNG_ASYNC_TMA_REDUCE:
    return (Step){.first = to_view(memory, ASYNC_READ, op_operand(op, operand_count(op) - 1))};
  case OP_TTNG_WARP_GROUP_DOT_WAIT:
  case OP_TTNG_ASYNC_TMA_STORE_WAIT: return (Step){.last = to_buffers(memory, ASYNC_READ, awaited)};

  case OP_TTNG_INIT_BARRIER:
  case OP_TTNG_INVAL_BARRIER: return plain_step(to_view(memory, LEADER_WRITE, first));
  // A thread that missed a phase would wait for ever, so all must have seen it before the next.
  case OP_TTNG_BARRIER_EXPECT: return (Step){.first = to_view(memory, SIGNAL, first)};
  case OP_TTNG_ARRIVE_BARRIER: return (Step){.holds_barrier = true};
  case OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE:
  case OP_TTNG_WAIT_BARRIER: return plain_step(to_view(memory, READ, first));
  default: return scratch_step(memory, op);
  }
}

Step *shared_steps(const SharedMemory *memory) {
  Points points = memory->flow.points;
  Step *steps = NEW(memory->arena, Step, points.count);
  for (int i = 0; i < points.count; i++)
    if (points.at[i]->kind == POINT_OP) steps[i] = step_at(memory, points.at[i]);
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

bool needs_proxy_fence(const Access *earlier, const Access *later) {
  return (earlier->writes || later->writes) && earlier->proxy == PROXY_GENERIC &&
         later->proxy == PROXY_ASYNC && overlap(earlier, later);
}
