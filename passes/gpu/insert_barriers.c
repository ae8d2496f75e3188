// Two accesses to the same bytes of shared memory, one of them a write, need a barrier on every
// path from one to the other.
//
// 1. In the order of the text, each access that such a path still reaches gets a barrier before it.
// 2. Barriers that the later ones made needless go again.
// 3. A barrier that only a loop's first iteration needs moves out of the loop.
//
// An asynchronous copy writes at some time between its start and its wait. So it follows earlier
// accesses where it starts, and later accesses follow it from the wait on.
#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "passes/analysis/shared_memory.h"
#include "passes/list.h"
#include "passes/lower/scratch.h"
#include "utils/rewrite.h"

typedef struct ByteRange {
  int64_t start, end;
} ByteRange;

typedef struct Access {
  VEC(ByteRange) ranges; // Any of them may be touched. Empty: no access.
  bool writes;
} Access;

// What happens at a point, in this order.
typedef struct Step {
  bool gets_barrier;
  Access first;
  bool holds_barrier;
  Access last;
} Step;

typedef struct Placement {
  Arena *arena;
  const SharedMemory *memory;
  Step *steps;
  Walk backward, forward;
} Placement;

static Access access_buffers(Arena *arena, Buffers buffers, bool writes) {
  Access access = {.writes = writes};
  FOR_EACH (buffer, buffers) {
    int64_t offset = attr_int_or(op_attr((*buffer)->op, OFFSET_ATTRIBUTE), 0);
    PUSH(arena, access.ranges, (ByteRange){offset, offset + (*buffer)->bytes});
  }
  return access;
}

// A view touches all of its buffer, unless it is a stage with a constant number.
static Access access_view(const Placement *p, Value memdesc, bool writes) {
  Access access = access_buffers(p->arena, shared_memory_viewed(p->memory, memdesc), writes);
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

static Step step_at(const Placement *p, const Point *point) {
  if (point->kind != POINT_OP) return (Step){0};
  Op op = point->op;
  switch (op_kind(op)) {
  case OP_GPU_BARRIER: return (Step){.holds_barrier = true};
  case OP_TTG_LOCAL_LOAD: return plain_step(access_view(p, ttg_local_load_src(op), false));
  case OP_TTG_LOCAL_STORE: return plain_step(access_view(p, ttg_local_store_dst(op), true));
  case OP_TTG_LOCAL_ALLOC:
    if (!exists(ttg_local_alloc_src(op))) return (Step){0};
    return plain_step(access_view(p, op_result(op, 0), true));
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
    return (Step){.first = access_view(p, ttg_async_copy_global_to_local_result(op), true)};
  case OP_TTG_ASYNC_WAIT:
    return (Step){.last = access_buffers(p->arena, p->memory->in_flight[point->index], true)};
  default: break;
  }
  Buffer *scratch = shared_memory_buffer(p->memory, op);
  if (!scratch) return (Step){0};
  Access write = access_buffers(p->arena, (Buffers){&scratch, 1}, true);
  return (Step){.first = write, .holds_barrier = true, .last = {write.ranges, .writes = false}};
}

static bool conflict(const Access *a, const Access *b) {
  if (!a->writes && !b->writes) return false;
  FOR_EACH (x, a->ranges)
    FOR_EACH (y, b->ranges)
      if (x->start < y->end && y->start < x->end) return true;
  return false;
}

// Whether a conflicting access reaches the point without a barrier on the way.
static bool races(Placement *p, const Point *point) {
  const Step *step = &p->steps[point->index];
  if (step->gets_barrier || !step->first.ranges.count) return false;
  walk_restart(&p->backward);
  walk_add_all(&p->backward, point->previous);
  for (Point *earlier; (earlier = walk_next(&p->backward));) {
    const Step *before = &p->steps[earlier->index];
    if (conflict(&before->last, &step->first)) return true;
    if (!before->gets_barrier && !before->holds_barrier)
      walk_add_all(&p->backward, earlier->previous);
  }
  return false;
}

// Takes the point's barrier away unless something that it guarded would race.
static bool try_removing(Placement *p, Point *point) {
  p->steps[point->index].gets_barrier = false;
  walk_restart(&p->forward);
  walk_add(&p->forward, point);
  for (Point *later; (later = walk_next(&p->forward));) {
    if (races(p, later)) {
      p->steps[point->index].gets_barrier = true;
      return false;
    }
    const Step *step = &p->steps[later->index];
    if (!step->gets_barrier && !step->holds_barrier) walk_add_all(&p->forward, later->next);
  }
  return true;
}

static void remove_needless(Placement *p) {
  FOR_EACH (point, p->memory->flow.points)
    if (p->steps[(*point)->index].gets_barrier) try_removing(p, *point);
}

static void hoist(Placement *p, Point *point) {
  for (Op loop = op_parent(point->op); exists(loop); loop = op_parent(loop)) {
    if (op_kind(loop) != OP_SCF_FOR && op_kind(loop) != OP_SCF_WHILE) continue;
    Point *entry = flow_start(&p->memory->flow, loop);
    bool had_barrier = p->steps[entry->index].gets_barrier;
    p->steps[entry->index].gets_barrier = true;
    if (!try_removing(p, point)) {
      p->steps[entry->index].gets_barrier = had_barrier;
      return;
    }
    point = entry;
  }
}

static bool insert_barriers(PassRun *run) {
  if (!pass_require(run, &allocate_shared_memory_pass)) return false;
  Arena *arena = run->arena;
  const SharedMemory *memory = shared_memory_of(arena, run->module);
  FOR_EACH (buffer, memory->buffers)
    if (!attr_is_int(op_attr((*buffer)->op, OFFSET_ATTRIBUTE)))
      return op_error((*buffer)->op, "has no " OFFSET_ATTRIBUTE "; run --allocate-shared-memory");

  Points points = memory->flow.points;
  Placement p = {arena, memory, NEW(arena, Step, points.count), walk_new(arena, &memory->flow),
                 walk_new(arena, &memory->flow)};
  for (int i = 0; i < points.count; i++) p.steps[i] = step_at(&p, points.at[i]);
  for (int i = 0; i < points.count; i++) p.steps[i].gets_barrier = races(&p, points.at[i]);
  remove_needless(&p);
  for (int i = 0; i < points.count; i++)
    if (p.steps[i].gets_barrier) hoist(&p, points.at[i]);
  remove_needless(&p);

  for (int i = 0; i < points.count; i++) {
    if (!p.steps[i].gets_barrier) continue;
    Builder b = builder_before(arena, points.at[i]->op);
    build_op(&b, (OpSpec){op_kind_name(OP_GPU_BARRIER)});
  }
  return true;
}

const Pass insert_barriers_pass = {
    .flag = "insert-barriers",
    .summary = "Put a barrier between accesses to shared memory that would race",
    .description =
        "Adds a `gpu.barrier` on every path between two accesses to the same bytes of which one "
        "writes, through loops, branches and calls. No barrier that it adds can be left out. Runs "
        "`--allocate-shared-memory` first if the module's offsets are not current.",
    .required = true,
    .uses = USES_TARGET,
    .mark = "ttg.barriers-inserted",
    .run = insert_barriers,
};
