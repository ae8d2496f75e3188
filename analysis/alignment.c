// Sweeps the module until the Facts of every value settle. A value starts with none, so that a loop
// first sees only what enters it; where control flow merges, facts can then only weaken.
#include "analysis/alignment.h"

#include "analysis/fact_rules.h"
#include "analysis/flow.h"
#include "dialects/ops.h"
#include "dialects/tt/functions.h"
#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <string.h>

// TUNING: how often a merged value's range may grow before it is given up. Two lets a loop's entry
// and its first trip through, and each more would cost a sweep.
enum { MAX_RANGE_CHANGES = 2 };

typedef struct Entry {
  Value value;
  Values sources; // What control flow hands to it, if it is a merge.
  Facts facts;
  int changes, changed_in_sweep;
} Entry;

struct Alignments {
  Arena *arena;
  Map by_value;
  const Map *limits;
  Map functions; // Those whose values have entries.
  VEC(Entry *) entries;
};

// Null while nothing reaches the value.
static const Facts *facts_so_far(const Alignments *a, Value value) {
  const Entry *entry = map_get(&a->by_value, value.ptr);
  return entry && entry->changes ? &entry->facts : NULL;
}

static bool is_kernel_argument(Value value) {
  if (exists(defining_op(value))) return false;
  Op owner = block_parent(value_block(value));
  return op_kind(owner) == OP_TT_FUNC && same(op_body(owner, 0), value_block(value)) &&
         function_is_public(owner);
}

static void add_entries(Alignments *a, const Flow *flow, Op op);

static void add_entry(Alignments *a, const Flow *flow, Value value) {
  Entry *entry = NEW(a->arena, Entry, 1);
  entry->value = value;
  if (!is_kernel_argument(value)) entry->sources = flow_sources(a->arena, flow, value);
  // A callee's values come just before its result, so that one sweep follows a row of calls.
  Op op = defining_op(value);
  if (entry->sources.count && exists(op) && op_kind(op) == OP_TT_CALL) {
    Op holder = block_parent(value_block(entry->sources.at[0]));
    if (op_kind(holder) == OP_TT_FUNC) add_entries(a, flow, holder);
  }
  map_put(&a->by_value, value.ptr, entry);
  PUSH(a->arena, a->entries, entry);
}

static void add_entries(Alignments *a, const Flow *flow, Op op) {
  if (op_kind(op) == OP_TT_FUNC && !set_add(&a->functions, op.ptr)) return;
  for (int region = 0; region < region_count(op); region++)
    FOR_BLOCKS (block, op_region(op, region)) {
      for (int i = 0; i < argument_count(block); i++) add_entry(a, flow, block_argument(block, i));
      FOR_OPS (inner, block) add_entries(a, flow, inner);
    }
  for (int i = 0; i < result_count(op); i++) add_entry(a, flow, op_result(op, i));
}

static void widen(Facts *now, const Facts *before) {
  Facts unknown = facts_unknown(now->width, 0);
  if (now->min < before->min) now->min = now->min >= 0 ? 0 : unknown.min;
  if (now->max > before->max) now->max = unknown.max;
}

static bool merge(const Alignments *a, const Entry *entry, Facts *merged) {
  bool reached = entry->changes > 0;
  *merged = entry->facts;
  FOR_EACH (source, entry->sources) {
    const Facts *found = facts_so_far(a, *source);
    if (!found) continue;
    *merged = reached ? facts_either(merged, found) : *found;
    reached = true;
  }
  if (entry->changes > MAX_RANGE_CHANGES) widen(merged, &entry->facts);
  return reached;
}

// False if an input has no facts yet, or none has changed lately.
static bool compute(const Alignments *a, const Entry *entry, int sweep, Facts *computed) {
  Op op = op_that_computes(entry->value);
  const Facts *inputs[MAX_TRANSFER_INPUTS] = {0};
  bool is_stale = entry->changes == 0;
  for (int i = 0; exists(op) && i < MIN(operand_count(op), MAX_TRANSFER_INPUTS); i++) {
    const Entry *input = map_get(&a->by_value, op_operand(op, i).ptr);
    if (!input->changes) return false;
    inputs[i] = &input->facts;
    is_stale |= input->changed_in_sweep >= sweep - 1;
  }
  if (is_stale) *computed = transfer(entry->value, inputs);
  return is_stale;
}

static bool update(const Alignments *a, Entry *entry, int sweep) {
  Facts facts;
  if (!(entry->sources.count ? merge(a, entry, &facts) : compute(a, entry, sweep, &facts)))
    return false;
  apply_hints(entry->value, &facts);
  const int64_t *limit = a->limits ? map_get(a->limits, entry->value.ptr) : NULL;
  if (limit) facts_narrow(&facts, 0, *limit);
  // Hints must not undo a merge, or the sweeps might never end.
  if (entry->changes && entry->sources.count) facts = facts_either(&facts, &entry->facts);
  if (entry->changes && facts_equal(&facts, &entry->facts)) return false;
  entry->facts = facts;
  entry->changes++;
  entry->changed_in_sweep = sweep;
  return true;
}

Alignments *analyze_alignments_supposing(Arena *arena, Op module, const Map *limits) {
  Alignments *a = NEW(arena, Alignments, 1);
  *a = (Alignments){arena, {.arena = arena}, limits, {.arena = arena}};
  Flow flow = flow_of(arena, module);
  add_entries(a, &flow, module);
  bool changed = true;
  for (int sweep = 0; changed; sweep++) {
    changed = false;
    FOR_EACH (entry, a->entries) changed |= update(a, *entry, sweep);
  }
  return a;
}

Alignments *analyze_alignments(Arena *arena, Op module) {
  return analyze_alignments_supposing(arena, module, NULL);
}

Facts value_facts(const Alignments *alignments, Value value) {
  const Facts *facts = facts_so_far(alignments, value);
  return facts ? *facts : unknown_facts(type_of(value));
}

// The index bits of the groups along `dim` in which each element is `step` more than the last.
static uint32_t run_along(const Facts *facts, Type type, int dim, int64_t step) {
  BitField field = index_field(type, dim);
  return (uint32_t)low_mask(facts_run_bits(facts, field.first, field.count, step)) << field.first;
}

static int group_length(uint32_t index_bits) { return 1 << count_ones(index_bits); }

int value_contiguity(const Alignments *alignments, Value value, int dim) {
  Facts facts = value_facts(alignments, value);
  return group_length(run_along(&facts, type_of(value), dim, unit_step(type_of(value))));
}

int value_constancy(const Alignments *alignments, Value value, int dim) {
  Facts facts = value_facts(alignments, value);
  return group_length(run_along(&facts, type_of(value), dim, 0));
}

int64_t value_divisibility(const Alignments *alignments, Value value, int dim) {
  enum { MAX_ZEROS = 62 };
  Facts facts = value_facts(alignments, value);
  int zeros =
      facts_zeros(&facts, run_along(&facts, type_of(value), dim, unit_step(type_of(value))));
  return 1LL << MIN(zeros, MAX_ZEROS);
}

uint32_t value_constant_bits(const Alignments *alignments, Value value) {
  Facts facts = value_facts(alignments, value);
  return facts_constant_bits(&facts);
}

bool is_tensor_access(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD:
  case OP_TT_STORE:
  case OP_TT_ATOMIC_RMW:
  case OP_TT_ATOMIC_CAS:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: return is_tensor(operand_type(op, 0));
  default: return false;
  }
}

Value access_mask(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD: return tt_load_mask(op);
  case OP_TT_STORE: return tt_store_mask(op);
  case OP_TT_ATOMIC_RMW: return tt_atomic_rmw_mask(op);
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: return ttg_async_copy_global_to_local_mask(op);
  default: return NO_VALUE;
  }
}

// How many neighbours along `dim` lie in one aligned vector of at most 16 bytes.
static int aligned_run(const Alignments *alignments, Value pointers, int dim) {
  int64_t bytes = MIN(value_divisibility(alignments, pointers, dim), MAX_VECTOR_BYTES);
  int aligned = (int)MAX(1, bytes / unit_step(type_of(pointers)));
  return MIN(value_contiguity(alignments, pointers, dim), aligned);
}

static int width_along(const Alignments *alignments, Op op, int dim) {
  int width = aligned_run(alignments, op_operand(op, 0), dim);
  Value mask = access_mask(op);
  return is_tensor(type_of(mask)) ? MIN(width, value_constancy(alignments, mask, dim)) : width;
}

// A copy's `contiguity` names no dimension: it speaks of the layout's fastest.
static int promised_dim(Type pointers, const Layout *layout) {
  if (encoding_kind(encoding_of(pointers)) == ENCODING_BLOCKED)
    return blocking_of(encoding_of(pointers)).order[0];
  return layout->registers.count ? layout_dim_of(layout, layout->registers.at[0]) : 0;
}

int copy_contiguity(Type pointers, AccessWidth width) {
  Layout layout = layout_of(pointers);
  return width.dim == promised_dim(pointers, &layout) ? width.elements : 1;
}

static AccessWidth promised_width(Op op, const Layout *layout) {
  Type pointers = operand_type(op, 0);
  if (op_kind(op) != OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL || layout->rank == 0)
    return (AccessWidth){MAX(layout->rank - 1, 0), 1};
  int dim = promised_dim(pointers, layout);
  int limit = MIN(layout_run_length(layout, dim), (int)(MAX_VECTOR_BYTES / unit_step(pointers)));
  int promised = ttg_async_copy_global_to_local_contiguity(op);
  return (AccessWidth){dim, is_power_of_two(promised) ? MIN(promised, limit) : 1};
}

AccessWidth access_width_in(const Alignments *alignments, Op op, const Layout *layout) {
  AccessWidth best = promised_width(op, layout);
  for (int dim = layout->rank - 1; dim >= 0; dim--) {
    int run = layout_run_length(layout, dim);
    int width = run > best.elements ? MIN(run, width_along(alignments, op, dim)) : 1;
    if (width > best.elements) best = (AccessWidth){dim, width};
  }
  return best;
}

AccessWidth access_width(const Alignments *alignments, Op op) {
  if (!exists(encoding_of(operand_type(op, 0)))) return (AccessWidth){0, 1};
  Layout layout = layout_of(operand_type(op, 0));
  return access_width_in(alignments, op, &layout);
}

AccessWidth widest_access(const Alignments *alignments, Op op) {
  Value pointers = op_operand(op, 0);
  int fastest = MAX(rank_of(type_of(pointers)) - 1, 0);
  for (int dim = fastest - 1; dim >= 0; dim--)
    if (value_contiguity(alignments, pointers, dim) >
        value_contiguity(alignments, pointers, fastest))
      fastest = dim;
  return (AccessWidth){fastest, width_along(alignments, op, fastest)};
}
