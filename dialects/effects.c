#include "dialects/effects.h"

#include "dialects/ops.h"
#include "dialects/ttng/tensor_memory.h"
#include "ir/bridge/core.h"

// An Effect, with accessors where that has values.
typedef struct EffectRow {
  Action action;
  MemoryKind memory;
  Proxy proxy;
  AsyncQueue queue;
  bool by_leader;
  Value (*on)(Op), (*mask)(Op);
  int (*groups_left)(Op);
  bool (*when)(Op);
} EffectRow;

// The conditions and accessors that records name.

static Value only_result(Op op) { return op_result(op, 0); }
static bool has_operands(Op op) { return operand_count(op) > 0; }
static bool is_impure(Op op) { return !attr_int_or(op_attr(op, "pure"), false); }
static bool spans_global_memory(Op op) { return exists(op_attr(op, GLOBAL_FENCE_ATTRIBUTE)); }
bool arrives_by_warps(Op op) { return exists(op_attr(op, BY_WARPS_ATTRIBUTE)); }
static bool arrives_as_one(Op op) { return !arrives_by_warps(op); }
bool only_expects(Op op) { return exists(op_attr(op, NO_ARRIVAL_ATTRIBUTE)); }
static bool expects_and_arrives(Op op) { return !only_expects(op); }
static bool is_synchronous(Op op) { return !ttng_warp_group_dot_is_async(op); }
static bool runs_on(Op op) { return exists(op_attr(op, "is_async")); }
static bool runs_to_end(Op op) { return !runs_on(op); }
static bool has_mbarrier(Op op) { return exists(ttng_tmem_copy_barrier(op)); }

static bool has_semantic(Op op, MemSemantic one_way) {
  int64_t semantic = attr_int_or(op_attr(op, "sem"), MEM_SEMANTIC_RELAXED);
  return semantic == one_way || semantic == MEM_SEMANTIC_ACQ_REL;
}
static bool acquires(Op op) { return has_semantic(op, MEM_SEMANTIC_ACQUIRE); }
static bool releases(Op op) { return has_semantic(op, MEM_SEMANTIC_RELEASE); }

#include "dialects/effects.c.inc"

static Effect effect_of_row(const EffectRow *row, Op op) {
  return (Effect){row->action,
                  row->memory,
                  row->proxy,
                  row->queue,
                  row->by_leader,
                  row->on ? row->on(op) : NO_VALUE,
                  row->mask ? row->mask(op) : NO_VALUE,
                  row->groups_left ? row->groups_left(op) : 0};
}

OpEffects op_effects(Op op) {
  OpEffects effects; // Clearing all of it would take longer than filling it.
  effects.count = 0;
  const EffectRow *rows = EFFECT_ROWS[op_kind(op)];
  if (!rows[0].action && !region_count(op) && !op_is_terminator(op) && !op_has_no_effects(op))
    effects.at[effects.count++] = (Effect){IS_OPAQUE};
  for (const EffectRow *row = rows; row < rows + MAX_EFFECTS && row->action; row++) {
    if (row->when && !row->when(op)) continue;
    Effect effect = effect_of_row(row, op);
    // A factor that wgmma takes from registers is no buffer.
    if (row->memory == IN_SHARED_MEMORY && row->on && !is_memdesc(type_of(effect.on))) continue;
    if (row->memory == IN_ITS_MEMORY)
      effect.memory = in_tensor_memory(type_of(effect.on)) ? IN_TENSOR_MEMORY : IN_SHARED_MEMORY;
    effects.at[effects.count++] = effect;
  }
  return effects;
}

Effect op_effect(Op op, Action action, MemoryKind memory) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->action == action && effect->memory == memory) return *effect;
  return (Effect){0};
}

Effect op_access(Op op, MemoryKind memory) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (is_access(effect->action) && effect->memory == memory) return *effect;
  return (Effect){0};
}

bool op_does(Op op, Action action) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->action == action) return true;
  return false;
}

AsyncQueue op_starts(Op op) { return op_access(op, IN_SHARED_MEMORY).queue; }

// A later wait leaves so many groups pending, and would cover less without this one's.
static bool is_counted_later(Op op) {
  return op_kind(op) == OP_TTNG_WARP_GROUP_DOT && ttng_warp_group_dot_is_async(op);
}

// To MLIR, an op that orders others is a write, so that nothing is merged across it. A synchronous
// product that nobody uses may go, and its group with it.
void report_effects(Op op, EffectSink *sink, void *state) {
  OpEffects effects = op_effects(op);
  bool starts_access = false;
  FOR_EACH (effect, effects) {
    bool is_shared = effect->memory != IN_GLOBAL_MEMORY;
    // Pointers may alias, so an access names the memory and never the operand.
    Value made = same(effect->on, op_result(op, 0)) ? effect->on : NO_VALUE;
    starts_access |= is_access(effect->action);
    switch (effect->action) {
    case READS: sink(state, PLAIN_READ, is_shared, NO_VALUE); break;
    case UPDATES: sink(state, PLAIN_READ, is_shared, NO_VALUE); __attribute__((fallthrough));
    case WRITES: sink(state, PLAIN_WRITE, is_shared, made); break;
    case ALLOCATES: sink(state, PLAIN_ALLOCATE, is_shared, made); break;
    case FREES: sink(state, PLAIN_FREE, is_shared, NO_VALUE); break;
    default:
      if (starts_access && effect->queue && !is_counted_later(op)) break;
      sink(state, PLAIN_READ, is_shared, NO_VALUE);
      sink(state, PLAIN_WRITE, true, NO_VALUE);
      sink(state, PLAIN_WRITE, false, NO_VALUE);
    }
  }
}
