// Hands a dividend's limit down through its arithmetic, to scalars that are known early:
//
//   (pid * 1024 + arange(0, 1024)) % n      needs 0 <= pid <= (2^31 - 1024) / 1024
//
// A limit is only a proposal. What follows from it is proved by the alignment analysis.
#include "passes/ttir/index_limits.h"

#include "analysis/fact_rules.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

// TUNING: bounds the work for one dividend; no index takes this many ops.
enum { MAX_STEPS = 128 };

typedef struct Limit {
  Value scalar;
  int64_t most;
} Limit;

typedef struct Search {
  Arena *arena;
  const Alignments *alignments;
  VEC(Limit) found;
  int steps_left;
} Search;

static bool confine(Search *s, Value value, int64_t most);

static int64_t largest_of(Value value) {
  return (int64_t)low_mask(number_bits(element_type(type_of(value))) - 1);
}

// The largest element, if none is negative; otherwise the largest of any type.
static int64_t known_reach(const Search *s, Value value) {
  Facts facts = value_facts(s->alignments, value);
  return facts.min >= 0 ? facts.max : INT64_MAX;
}

static bool confine_sum(Search *s, Value x, Value y, int64_t most) {
  if (known_reach(s, x) < known_reach(s, y)) return confine_sum(s, y, x, most);
  int64_t share = MIN(known_reach(s, y), most / 2);
  return confine(s, x, most - share) && confine(s, y, share);
}

// Two unknown factors are left alone: no one way to split a limit suits most kernels.
static bool confine_product(Search *s, Value x, Value y, int64_t most) {
  if (known_reach(s, x) < known_reach(s, y)) return confine_product(s, y, x, most);
  int64_t factor = known_reach(s, y);
  bool is_fixed = facts_are_constant((Facts[]){value_facts(s->alignments, y)});
  return (is_fixed || is_tensor(type_of(y))) && factor <= most / 2 &&
         confine(s, x, most / MAX(factor, 1));
}

static bool confine_operands(Search *s, Value value, int64_t most) {
  Op op = op_that_computes(value);
  if (!exists(op)) return false;
  Value x = op_operand(op, 0), y = op_operand(op, 1);
  int64_t places = 0;
  switch (op_kind(op)) {
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_TT_RESHAPE:
  case OP_TT_TRANS:
  case OP_ARITH_EXTSI:
  case OP_ARITH_TRUNCI: return confine(s, x, most);
  case OP_ARITH_ADDI: return confine_sum(s, x, y, most);
  case OP_ARITH_MULI: return confine_product(s, x, y, most);
  case OP_ARITH_SHLI:
    return match_int(y, &places) && (uint64_t)places < 63 && confine(s, x, most >> places);
  case OP_ARITH_DIVSI:
    return is_tensor(type_of(value)) && confine(s, x, most) && confine(s, y, INT64_MAX);
  case OP_ARITH_REMSI: return is_tensor(type_of(value)) && confine(s, x, most);
  case OP_SCF_FOR: // A counter, whose bounds are known before its loop.
    return confine(s, x, most) && (most == largest_of(value) || confine(s, y, most));
  default: return false;
  }
}

// Looks for limits under which every element lies between zero and `most`.
static bool confine(Search *s, Value value, int64_t most) {
  if (!is_int(element_type(type_of(value))) || --s->steps_left < 0) return false;
  most = MIN(most, largest_of(value));
  Facts facts = value_facts(s->alignments, value);
  if (facts.min >= 0 && facts.max <= most) return true;
  if (facts_are_constant(&facts) || facts.max < 0 || facts.min > most) return false;
  // No element lies between the last multiple and the limit.
  int64_t between = (int64_t)low_mask(MIN(facts_sure_zeros(&facts), facts.width - 1));
  int found_before = s->found.count;
  if (confine_operands(s, value, most | between)) return true;
  s->found.count = found_before;
  if (is_tensor(type_of(value))) return false;
  PUSH(s->arena, s->found, (Limit){value, most & ~between});
  return true;
}

Map limits_for_dividends(Arena *arena, const Alignments *alignments, Ops ops) {
  Search s = {arena, alignments};
  FOR_EACH (op, ops) {
    bool divides = op_kind(*op) == OP_ARITH_DIVSI || op_kind(*op) == OP_ARITH_REMSI;
    s.steps_left = MAX_STEPS;
    if (divides && is_tensor(result_type(*op, 0))) confine(&s, op_operand(*op, 0), INT64_MAX);
  }
  Map limits = {.arena = arena};
  FOR_EACH (limit, s.found) {
    const int64_t *other = map_get(&limits, limit->scalar.ptr);
    if (!other || limit->most < *other) map_put(&limits, limit->scalar.ptr, &limit->most);
  }
  return limits;
}
