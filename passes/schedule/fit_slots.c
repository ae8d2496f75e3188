// Makes the rings of all loops fit in shared memory together. The module is packed with every
// loop's slots, each loop in which something then lies past the end gives a little up, and so on.
// The number of rounds does not grow with the number of loops.
#include "analysis/pressure.h"
#include "analysis/scratch.h"
#include "dialects/tt/scaled_dot.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/count_runs.h"
#include "passes/schedule/plan.h"
#include "passes/tmem/promote_left_factors.h"
#include "utils/bits.h"

#include <inttypes.h>

// TUNING: room for the mbarriers of tcgen05's products, which are made after the schedule. The
// allocator crowds them together if it must. A dot has up to two, and as much again is for gaps.
enum {
  LEAST_COMPLETION_BYTES = 4 * SHARED_ALIGNMENT,
  COMPLETION_BYTES_PER_DOT = 4 * MBARRIER_BYTES
};

// The room for one copy's slots, and the buffers and scratch that these replace.
typedef struct Claim {
  Copy copy;
  Buffer *slots, *flattened_slots; // They live through the loop, or through the one around it.
  Buffers replaced;
  bool is_dropped;
} Claim;

typedef struct Trial {
  Plan *plan;
  VEC(Claim) claims;
  Buffer *mbarriers, *flattened_mbarriers;
  int wanted_stages, tiles;
  int64_t wanted_bytes, producer_bytes, completion_bytes;
  bool is_flattened;
} Trial;
typedef VEC(Trial *) Trials;

typedef struct Fitting {
  const PassRun *run;
  Lifetimes *memory;
  VEC(Trial) trials;
  int64_t *usual_bytes; // Of each of the module's own buffers.
} Fitting;

static Type slot_type(const Copy *copy) {
  return tile_buffer_type(result_type(copy->load, 0), &copy->swizzle, true);
}

static int64_t tile_bytes(const Copy *copy) { return shared_bytes(slot_type(copy)); }

static Buffer *reserve(Lifetimes *memory, Op loop, int64_t alignment) {
  Buffer *buffer = reserve_buffer(memory, 0, loop, loop);
  buffer->alignment = alignment;
  return buffer;
}

// They live through the whole nest, whose loops' trials follow each other.
static int64_t completion_bytes(const Fitting *fitting, Op loop) {
  if (!target_has(fitting->run->target, FEATURE_TENSOR_MEMORY)) return 0;
  Op nest = nest_around(loop);
  if (fitting->trials.count && same(nest_around(LAST(fitting->trials).plan->loop), nest))
    return LAST(fitting->trials).completion_bytes;
  int64_t dots = 0;
  Ops ops = ops_under(fitting->run->arena, nest);
  FOR_EACH (op, ops) dots += is_dot(*op);
  return MAX(LEAST_COMPLETION_BYTES, dots * COMPLETION_BYTES_PER_DOT);
}

static Trial start_trial(const Fitting *fitting, Plan *plan) {
  Lifetimes *memory = fitting->memory;
  Op loop = plan->loop, outer = plan->is_flattened ? op_parent(loop) : loop;
  Trial trial = {plan, .wanted_stages = plan->stages, .tiles = plan->copies.count};
  FOR_EACH (copy, plan->copies) {
    int64_t alignment = shared_alignment(memdesc_of(slot_type(copy)).encoding);
    Claim claim = {*copy, reserve(memory, loop, alignment)};
    claim.flattened_slots = reserve(memory, outer, alignment);
    add_tile_buffers(memory, op_result(copy->load, 0), &claim.replaced);
    if (copy->carrier == BY_TMA)
      PUSH(memory->arena, claim.replaced, buffer_made_by(memory, copy->load));
    PUSH(memory->arena, trial.claims, claim);
  }
  trial.producer_bytes = producer_bytes(memory->arena, plan);
  trial.completion_bytes = completion_bytes(fitting, loop);
  trial.mbarriers = reserve(memory, loop, SHARED_ALIGNMENT);
  trial.flattened_mbarriers = reserve(memory, outer, SHARED_ALIGNMENT);
  return trial;
}

static void set_bytes(const Trial *trial, Buffer *plain, Buffer *flattened, int64_t bytes) {
  plain->bytes = trial->is_flattened ? 0 : bytes;
  flattened->bytes = bytes - plain->bytes;
}

static int64_t pack(const Fitting *fitting) {
  FOR_EACH (trial, fitting->trials) {
    bool has_tma = false;
    FOR_EACH (claim, trial->claims) {
      has_tma |= !claim->is_dropped && claim->copy.carrier == BY_TMA;
      set_bytes(
          trial, claim->slots, claim->flattened_slots,
          claim->is_dropped ? 0 : slot_count(trial->plan, &claim->copy) * tile_bytes(&claim->copy));
      FOR_EACH (buffer, claim->replaced)
        (*buffer)->bytes = claim->is_dropped ? fitting->usual_bytes[(*buffer)->index] : 0;
    }
    int64_t bytes = MAX(trial->tiles ? trial->producer_bytes : 0, has_tma ? SHARED_ALIGNMENT : 0);
    if (trial->tiles) bytes += trial->completion_bytes;
    set_bytes(trial, trial->mbarriers, trial->flattened_mbarriers, bytes);
  }
  return pack_buffers(fitting->memory);
}

// Where the last of the buffers ends that are live in the loop.
static int64_t end_within(const Lifetimes *memory, Op loop) {
  int64_t end = 0;
  for (int i = flow_start(&memory->flow, loop)->index; i <= flow_end(&memory->flow, loop)->index;
       i++)
    FOR_EACH (buffer, memory->live[i]) end = MAX(end, (*buffer)->offset + (*buffer)->bytes);
  return end;
}

// Returns whether that changed any copy.
static bool set_tight(Trial *trial, bool is_tight) {
  bool has_changed = false;
  FOR_EACH (claim, trial->claims) {
    if (trial->plan->producer_warps || !can_be_tight(&claim->copy)) continue;
    has_changed |= claim->copy.is_tight != is_tight;
    claim->copy.is_tight = is_tight;
  }
  return has_changed;
}

// Gives up a stage, and below two the largest tile.
static void shrink(Trial *trial) {
  if (--trial->plan->stages >= 2) return;
  Claim *largest = NULL;
  FOR_EACH (claim, trial->claims)
    if (!claim->is_dropped && (!largest || tile_bytes(&claim->copy) > tile_bytes(&largest->copy)))
      largest = claim;
  if (largest) largest->is_dropped = true;
  trial->tiles--;
  trial->plan->stages = trial->wanted_stages;
}

// Of a nest only the outermost shrinks, since that may make room for those in it.
static bool shrink_past(const Fitting *fitting, int64_t room) {
  Op shrunk = NO_OP;
  for (int i = fitting->trials.count - 1; i >= 0; i--) {
    Trial *trial = &fitting->trials.at[i];
    Op loop = trial->plan->loop;
    if (!trial->tiles || (exists(shrunk) && op_is_inside(loop, shrunk))) continue;
    int64_t end = end_within(fitting->memory, loop);
    if (end <= room) continue;
    shrunk = loop;
    if (set_tight(trial, true)) continue;
    trial->wanted_bytes = MAX(trial->wanted_bytes, end);
    shrink(trial);
  }
  return exists(shrunk);
}

// Left factors that tensor memory can take make way before any loop gives up a stage.
static void promote_past(const Fitting *fitting, int64_t room) {
  FOR_EACH (each, fitting->memory->buffers) {
    Buffer *buffer = *each;
    if (buffer->is_scratch || !can_be_promoted(fitting->run, buffer->op) || pack(fitting) <= room)
      continue;
    buffer->bytes = fitting->usual_bytes[buffer->index] = 0;
    op_set_attr(buffer->op, PROMOTED_ATTRIBUTE, attr_unit(fitting->run->context));
  }
}

// Slots may also push a buffer past the end that is live elsewhere. Then every loop gives way.
static void fit_stages(const Fitting *fitting) {
  int64_t room = fitting->run->target->shared_bytes;
  promote_past(fitting, room);
  while (pack(fitting) > room && (shrink_past(fitting, room) || shrink_past(fitting, 0))) continue;
}

static int64_t blocks_by_shared_memory(const Fitting *fitting) {
  return target_resident_blocks(fitting->run->target, pack(fitting));
}

// A tight copy costs a second barrier in each iteration, which one more resident block outweighs.
static bool tighten_for_more_than(const Fitting *fitting, int64_t blocks) {
  Trials tightened = {0};
  FOR_EACH (trial, fitting->trials)
    if (set_tight(trial, true)) PUSH(fitting->run->arena, tightened, trial);
  if (blocks_by_shared_memory(fitting) > blocks) return true;
  FOR_EACH (trial, tightened) set_tight(*trial, false);
  return false;
}

// The trials that have all their tiles, of loops around others. An inner loop's comes first.
static Trials outer_trials(const Fitting *fitting) {
  Trials outer = {0};
  for (int i = 1; i < fitting->trials.count; i++) {
    Trial *trial = &fitting->trials.at[i];
    if (trial->tiles == trial->claims.count && !trial->plan->producer_warps &&
        op_is_inside(trial[-1].plan->loop, trial->plan->loop))
      PUSH(fitting->run->arena, outer, trial);
  }
  return outer;
}

static void drop_all(Trials trials, bool is_dropped) {
  FOR_EACH (trial, trials)
    FOR_EACH (claim, (*trial)->claims) claim->is_dropped = is_dropped;
}

// A loop around another has long iterations, so its slots hide less than one more block does.
static void shrink_outer_loops_for_more_than(const Fitting *fitting, int64_t blocks) {
  Trials outer = outer_trials(fitting);
  drop_all(outer, true);
  bool can_gain = blocks_by_shared_memory(fitting) > blocks;
  drop_all(outer, false);
  while (can_gain && blocks_by_shared_memory(fitting) <= blocks)
    FOR_EACH (trial, outer)
      if ((*trial)->tiles) shrink(*trial);
}

static bool follows_a_load(Arena *arena, const Plan *plan) {
  LoopSlice inputs = slice_new(arena, plan->loop);
  FOR_EACH (copy, plan->copies) slice_add_inputs(&inputs, copy->load);
  FOR_EACH (op, inputs.needed)
    if (op_kind(*op) == OP_TT_LOAD) return true;
  return false;
}

// Where a load gives the tiles' addresses, Triton spends a stage on that load, and the kernel's
// author may count on the blocks that one slot fewer lets in.
static bool shorten_for_more_than(const Fitting *fitting, int64_t blocks) {
  Trials shortened = {0};
  FOR_EACH (trial, fitting->trials)
    if (trial->plan->stages > 2 && follows_a_load(fitting->run->arena, trial->plan))
      PUSH(fitting->run->arena, shortened, trial);
  FOR_EACH (trial, shortened) (*trial)->plan->stages--;
  if (shortened.count && blocks_by_shared_memory(fitting) > blocks) return true;
  FOR_EACH (trial, shortened) (*trial)->plan->stages++;
  return false;
}

static void trade_slots_for_blocks(const Fitting *fitting) {
  int64_t blocks = blocks_by_shared_memory(fitting);
  FOR_EACH (trial, fitting->trials)
    if (blocks_by_registers(fitting->run->arena, trial->plan->loop) <= blocks) return;
  if (!tighten_for_more_than(fitting, blocks) && !shorten_for_more_than(fitting, blocks))
    shrink_outer_loops_for_more_than(fitting, blocks);
}

static bool unflatten_past(const Fitting *fitting, int64_t room) {
  bool any = false;
  FOR_EACH (trial, fitting->trials) {
    Op outer = op_parent(trial->plan->loop);
    if (!trial->is_flattened || end_within(fitting->memory, outer) <= room) continue;
    trial->is_flattened = false;
    any = true;
  }
  return any;
}

static void fit_flattening(const Fitting *fitting) {
  int64_t room = fitting->run->target->shared_bytes;
  bool any = false;
  FOR_EACH (trial, fitting->trials)
    any |= trial->is_flattened = trial->plan->is_flattened && trial->tiles;
  while (any && pack(fitting) > room)
    any = unflatten_past(fitting, room) || unflatten_past(fitting, 0);
}

// The kernel's author chose a number and does not get it, so this needs no --remarks.
static void warn_of_loss(const PassRun *run, const Trial *trial) {
  int tiles = trial->claims.count;
  const char *outcome =
      trial->tiles == tiles
          ? arena_format(run->arena, "using %d", trial->plan->stages)
          : arena_format(run->arena, "%d of its %d tiles will not be copied ahead",
                         tiles - trial->tiles, tiles);
  report(op_loc(trial->plan->loop), SEVERITY_WARNING,
         "%d stages of this loop need %" PRId64 " bytes of shared memory, but %s has %d; %s",
         trial->wanted_stages, trial->wanted_bytes, run->target->name, run->target->shared_bytes,
         outcome);
}

static void settle(const PassRun *run, const Trial *trial) {
  Plan *plan = trial->plan;
  if (trial->wanted_bytes) warn_of_loss(run, trial);
  if (run->remarks && plan->is_flattened && !trial->is_flattened)
    report(op_loc(op_parent(plan->loop)), SEVERITY_REMARK,
           "this loop is not flattened: its slots would not fit beside the buffers that the rest "
           "of the loop needs");
  plan->is_flattened = trial->is_flattened;
  plan->copies.count = 0;
  FOR_EACH (claim, trial->claims)
    if (!claim->is_dropped) PUSH(run->arena, plan->copies, claim->copy);
}

int fit_slots(const PassRun *run, Plans plans) {
  Fitting fitting = {run};
  FOR_EACH (plan, plans) {
    if (!(*plan)->copies.count) continue;
    if (!fitting.memory) fitting.memory = shared_lifetimes(run->arena, run->module);
    Trial trial = start_trial(&fitting, *plan);
    PUSH(run->arena, fitting.trials, trial);
  }
  if (!fitting.memory) return 1;
  fitting.usual_bytes = NEW(run->arena, int64_t, fitting.memory->buffers.count);
  FOR_EACH (buffer, fitting.memory->buffers)
    fitting.usual_bytes[(*buffer)->index] = (*buffer)->bytes;
  fit_stages(&fitting);
  trade_slots_for_blocks(&fitting);
  fit_flattening(&fitting);
  FOR_EACH (trial, fitting.trials) settle(run, trial);
  return (int)MAX(1, blocks_by_shared_memory(&fitting));
}
