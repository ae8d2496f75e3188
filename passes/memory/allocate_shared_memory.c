// Records the offsets that analysis/lifetimes.h finds in each memory space, or explains why the
// kernel does not fit the target. Buffers that are never live together share bytes:
//
//   %a = ttg.local_alloc : 8 KB         offset 0
//   %b = ttg.local_alloc : 4 KB         offset 8192
//   ttg.local_load %a
//   ttg.convert_layout                  offset 0, as %a is dead
//   ttg.local_load %b
#include "analysis/lifetimes.h"
#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ops.h"
#include "gpu/conversion.h"
#include "ir/bridge/shortage.h"
#include "passes/list.h"
#include "passes/memory/partition_callees.h"
#include "passes/ttir/required.h"
#include "utils/bits.h"

#include <inttypes.h>

// TUNING: not measured. Up to this size, scratch is taken to be worth less than the barrier that
// reusing it would need.
enum { SMALL_SCRATCH_BYTES = 1024 };
enum { MAX_BUFFERS_LISTED = 8 };

static bool is_small_scratch(const Buffer *buffer) {
  return buffer && buffer->is_scratch && buffer->bytes <= SMALL_SCRATCH_BYTES;
}

// Keeps small scratch live until the next op with scratch, whose own barrier then frees it.
static void keep_until_next_scratch(Lifetimes *memory, Buffer *scratch) {
  Walk *walk = &memory->walk;
  walk_restart(walk);
  walk_add_all(walk, flow_start(&memory->flow, scratch->op)->next);
  for (Point *point; (point = walk_next(walk));) {
    Buffer *next = buffer_made_by(memory, point->op);
    if (is_small_scratch(next)) PUSH(memory->arena, memory->live[point->index], scratch);
    if (!next && op_kind(point->op) != OP_GPU_BARRIER) walk_add_all(walk, point->next);
  }
}

// A conversion after a loop can have the room that the loop's buffers had.
static void grant_spare_room(Lifetimes *memory, Buffer *scratch, int64_t total) {
  Op op = scratch->op;
  for (int64_t granted = scratch->bytes; granted >= SCRATCH_BUDGET_BYTES && 2 * granted <= total;
       granted *= 2) {
    Attr before = op_attr(op, BUDGET_ATTRIBUTE);
    op_set_attr(op, BUDGET_ATTRIBUTE, attr_i32(op_context(op), 2 * granted));
    scratch->bytes = scratch_bytes(op);
    if (scratch->bytes > granted && pack_buffers(memory) <= total) continue;
    op_set_attr(op, BUDGET_ATTRIBUTE, before);
    scratch->bytes = granted;
    return;
  }
}

static int64_t greatest_alignment(Buffers buffers) {
  int64_t greatest = 1;
  FOR_EACH (buffer, buffers) greatest = MAX(greatest, (*buffer)->alignment);
  return greatest;
}

// Where a space records its alignment, the launcher lays programs' memories end to end.
static int64_t bytes_needed(Lifetimes *memory) {
  int64_t total = pack_buffers(memory);
  return memory->space->alignment_attribute ? round_up(total, greatest_alignment(memory->buffers))
                                            : total;
}

static void record_offsets(const PassRun *run, const Lifetimes *memory, int64_t total) {
  const MemorySpace *space = memory->space;
  FOR_EACH (buffer, memory->buffers)
    op_set_attr((*buffer)->op, space->offset_attribute, attr_i32(run->context, (*buffer)->offset));
  if (space->alignment_attribute && !total) return;
  op_set_attr(run->module, space->bytes_attribute, attr_i32(run->context, total));
  if (space->alignment_attribute)
    op_set_attr(run->module, space->alignment_attribute,
                attr_i32(run->context, greatest_alignment(memory->buffers)));
}

static int64_t total_bytes(Buffers buffers) {
  int64_t total = 0;
  FOR_EACH (buffer, buffers) total += (*buffer)->bytes;
  return total;
}

static Buffers live_at_peak(const Lifetimes *memory) {
  if (memory->space->ordering == ORDERED_BY_NOTHING) return memory->buffers;
  Buffers peak = {0};
  for (int i = 0; i < memory->flow.points.count; i++)
    if (total_bytes(memory->live[i]) > total_bytes(peak)) peak = memory->live[i];
  return peak;
}

static void describe_buffer(Text *text, const Buffer *buffer, const char *unit) {
  text_format(text, "\n  %" PRId64 " %s: ", buffer->bytes, unit);
  if (buffer->is_scratch || !is_memdesc(result_type(buffer->op, 0))) {
    text_format(text, "scratch of %s", op_name(buffer->op));
  } else {
    MemDesc memdesc = memdesc_of(result_type(buffer->op, 0));
    text_format(text, "a buffer of ");
    for (int dim = 0; dim < memdesc.shape.rank; dim++)
      text_format(text, "%" PRId64 "x", memdesc.shape.size[dim]);
    text_format(text, "%s", type_string(text->arena, memdesc.element));
  }
  SourceLine source;
  if (loc_source_line(op_loc(buffer->op), &source))
    text_format(text, " at %s:%d", source.file, source.line);
}

static bool report_overflow(const PassRun *run, const Lifetimes *memory, int64_t needed) {
  Buffers peak = live_at_peak(memory);
  Buffer largest = {run->module};
  Text list = {.arena = run->arena};
  for (int i = 0; i < peak.count; i++) {
    if (peak.at[i]->bytes > largest.bytes) largest = *peak.at[i];
    if (i < MAX_BUFFERS_LISTED) describe_buffer(&list, peak.at[i], memory->space->unit);
  }
  if (peak.count > MAX_BUFFERS_LISTED)
    text_format(&list, "\n  and %d more", peak.count - MAX_BUFFERS_LISTED);
  int64_t capacity = memory->space->capacity(run->target);
  const char *message =
      arena_format(run->arena,
                   "the kernel needs %" PRId64 " %s of %s, but %s has %" PRId64 "; use smaller "
                   "block sizes or fewer stages to shrink these, which are live together:%s",
                   needed, memory->space->unit, memory->space->name, run->target->name, capacity,
                   text_string(&list));
  if (!memory->space->resource) return loc_error(op_loc(largest.op), "%s", message);
  Shortage shortage = {memory->space->resource, needed, capacity};
  return shortage_error(op_loc(largest.op), shortage, message);
}

static bool uses_space(const MemorySpace *space, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (is_memdesc(operand_type(op, i))) return true;
  return space->room_of(op).alignment;
}

static bool check_lifetimes(const PassRun *run, const Lifetimes *memory) {
  Ops ops = ops_under(run->arena, run->module);
  FOR_EACH (op, ops)
    if (!flow_start(&memory->flow, *op) && uses_space(memory->space, *op))
      return op_error(*op, "cannot use %s inside %s", memory->space->name, op_name(op_parent(*op)));
  FOR_EACH (buffer, memory->buffers)
    if ((*buffer)->overlaps_itself)
      return op_error((*buffer)->op,
                      "runs again while the buffer that it made before is still in use; make one "
                      "buffer with a stage for each, and view them with ttg.memdesc_index");
  return true;
}

// Scratch takes room that costs nothing, to save rounds and barriers.
static void loosen_scratch(const PassRun *run, Lifetimes *memory, int64_t tight) {
  FOR_EACH (buffer, memory->buffers)
    if (op_kind((*buffer)->op) == OP_TTG_CONVERT_LAYOUT) grant_spare_room(memory, *buffer, tight);
  record_offsets(run, memory, bytes_needed(memory));

  FOR_EACH (buffer, memory->buffers)
    if (is_small_scratch(*buffer)) keep_until_next_scratch(memory, *buffer);
  int64_t spread = bytes_needed(memory);
  if (spread <= memory->space->capacity(run->target) && spread <= tight + 2 * SMALL_SCRATCH_BYTES)
    record_offsets(run, memory, spread);
}

// A small buffer, such as an mbarrier, can do with less alignment unless the async proxy uses it.
static void crowd_small_buffers(Lifetimes *memory) {
  Map kept = {.arena = memory->arena};
  FOR_EACH (point, memory->flow.points) {
    OpEffects effects = op_effects((*point)->op);
    FOR_EACH (effect, effects) {
      if (effect->proxy != PROXY_ASYNC || !is_access(effect->action)) continue;
      Buffers viewed = buffers_viewed(memory, effect->on);
      FOR_EACH (buffer, viewed) set_add(&kept, *buffer);
    }
  }
  FOR_EACH (each, memory->buffers) {
    Buffer *buffer = *each;
    if (op_kind(buffer->op) == OP_TTG_LOCAL_ALLOC && buffer->bytes < SHARED_ALIGNMENT &&
        buffer->alignment == SHARED_ALIGNMENT && !set_has(&kept, buffer))
      buffer->alignment = MAX(MAX_VECTOR_BYTES, ttg_local_alloc_alignment(buffer->op));
  }
}

static int64_t end_of_all(Buffers packed) {
  int64_t end = 0;
  FOR_EACH (buffer, packed) end = MAX(end, (*buffer)->offset + (*buffer)->bytes);
  return end;
}

// Less scratch means more rounds, so an op gives up some only if memory overflows while it runs.
static void cut_scratch(Lifetimes *memory, int64_t capacity, int budget) {
  FOR_EACH (each, memory->buffers) {
    Buffer *buffer = *each;
    if (!buffer->is_scratch || buffer->bytes <= budget) continue;
    const Point *point = flow_start(&memory->flow, buffer->op);
    if (!point->concurrent.count && end_of_all(memory->live[point->index]) <= capacity) continue;
    op_set_attr(buffer->op, BUDGET_ATTRIBUTE, attr_i32(op_context(buffer->op), budget));
    buffer->bytes = scratch_bytes(buffer->op);
  }
}

// Gives up alignment, then the ends of the buffers' lives, and then scratch.
static Lifetimes *squeezed(const PassRun *run, Lifetimes *memory) {
  int64_t capacity = shared_space.capacity(run->target);
  crowd_small_buffers(memory);
  if (bytes_needed(memory) <= capacity) return memory;
  memory = shortest_shared_lifetimes(run->arena, run->module);
  crowd_small_buffers(memory);
  for (int budget = SCRATCH_BUDGET_BYTES / 2;
       budget >= SMALL_SCRATCH_BYTES && bytes_needed(memory) > capacity; budget /= 2)
    cut_scratch(memory, capacity, budget);
  return memory;
}

static bool allocate(const PassRun *run, const MemorySpace *space) {
  Lifetimes *memory = lifetimes_in(run->arena, run->module, space);
  if (!check_lifetimes(run, memory)) return false;
  int64_t tight = bytes_needed(memory);
  if (tight > space->capacity(run->target) && space == &shared_space) {
    memory = squeezed(run, memory);
    tight = bytes_needed(memory);
  }
  if (tight > space->capacity(run->target)) return report_overflow(run, memory, tight);
  loosen_scratch(run, memory, tight);
  return true;
}

// The hardware hands out a power of two of columns, and their address through shared memory.
static bool allocate_columns(const PassRun *run) {
  enum { LEAST_COLUMNS = 32, ADDRESS_BYTES = 4 };
  if (!allocate(run, &tensor_space)) return false;
  int64_t used = attr_int_or(op_attr(run->module, TENSOR_COLUMNS_ATTRIBUTE), 1);
  int64_t taken = MAX(LEAST_COLUMNS, 1LL << floor_log2((uint64_t)(2 * used - 1)));
  op_set_attr(run->module, TENSOR_COLUMNS_ATTRIBUTE, attr_i32(run->context, taken));
  if (attr_int_or(op_attr(run->module, SHARED_BYTES_ATTRIBUTE), 0) < ADDRESS_BYTES)
    op_set_attr(run->module, SHARED_BYTES_ATTRIBUTE, attr_i32(run->context, ADDRESS_BYTES));
  return true;
}

static bool allocate_shared_memory(PassRun *run) {
  if (!run_late_rewrites(run)) return false;
  copy_partition_callees(run->arena, run->module);
  Ops ops = ops_under(run->arena, run->module);
  bool has_columns = false;
  FOR_EACH (op, ops) {
    op_set_attr(*op, BUDGET_ATTRIBUTE, NO_ATTR);
    if (!tensor_space.room_of(*op).alignment) continue;
    op_set_attr(*op, "tensor_memory_row_offset", NO_ATTR); // Triton's; ours start in lane 0.
    has_columns = true;
  }
  return allocate(run, &shared_space) && allocate(run, &global_scratch_space) &&
         (!has_columns || allocate_columns(run));
}

const Pass allocate_shared_memory_pass = {
    .flag = "allocate-shared-memory",
    .summary = "Place every buffer and every op's scratch in shared memory",
    .description =
        "Sets `allocation.offset` on each `ttg.local_alloc` and on each op that needs scratch, and "
        "`ttg.shared` on the module. Buffers share bytes unless they are live together. It is an "
        "error if the total is more than the target has. Each `ttg.global_scratch_alloc` and "
        "`ttng.tmem_alloc` gets its "
        "offset too, and each partition of a `ttg.warp_specialize` its own copy of the functions "
        "that it calls.",
    .required = true,
    .uses = USES_TARGET,
    .mark = "ttg.shared-allocated",
    .run = allocate_shared_memory,
};
