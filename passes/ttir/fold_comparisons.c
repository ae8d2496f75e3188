// Replaces an integer comparison by a constant where the operands' ranges decide it. Most are the
// masks of a loop whose block divides its length; without them ptxas unrolls it and batches loads.
// The alignment analysis has ranges too, but trusts the assumptions that a comparison may be
// stating.
#include "analysis/trip_count.h"
#include "dialects/ops.h"
#include "ir/rewrite.h"
#include "passes/list.h"

typedef __int128 Wide;

// Of every element, as a signed number.
typedef struct Range {
  Wide min, max;
} Range;

static const Range *range_of(const Map *ranges, Value value) { return map_get(ranges, value.ptr); }

// A range that leaves the type has wrapped, and says nothing.
static void record(Map *ranges, Value value, Range range) {
  int bits = number_bits(element_type(type_of(value)));
  if (bits < 2 || bits > 64) return;
  Wide limit = (Wide)1 << (bits - 1);
  if (range.min < -limit || range.max >= limit) return;
  Range *kept = NEW(ranges->arena, Range, 1);
  *kept = range;
  map_put(ranges, value.ptr, kept);
}

static void record_counter(Map *ranges, Op loop) {
  uint64_t trips = 0;
  int64_t first = 0, step = 0;
  if (constant_trip_count(loop, &trips) && trips && match_int(scf_for_lower_bound(loop), &first) &&
      match_int(scf_for_step(loop), &step))
    record(ranges, block_argument(op_body(loop, 0), 0),
           (Range){first, first + (Wide)(trips - 1) * step});
}

static void record_results(Map *ranges, Op op) {
  const Range *x = range_of(ranges, op_operand(op, 0)), *y = range_of(ranges, op_operand(op, 1));
  Value result = op_result(op, 0);
  int64_t constant = 0;
  switch (op_kind(op)) {
  case OP_SCF_FOR: record_counter(ranges, op); break;
  case OP_ARITH_CONSTANT:
    if (match_int(result, &constant)) record(ranges, result, (Range){constant, constant});
    break;
  case OP_TT_MAKE_RANGE:
    record(ranges, result, (Range){tt_make_range_start(op), (Wide)tt_make_range_end(op) - 1});
    break;
  case OP_TT_SPLAT:
  case OP_TT_BROADCAST:
  case OP_TT_EXPAND_DIMS:
  case OP_ARITH_EXTSI:
    if (x) record(ranges, result, *x);
    break;
  case OP_ARITH_ADDI:
    if (x && y) record(ranges, result, (Range){x->min + y->min, x->max + y->max});
    break;
  case OP_ARITH_SUBI:
    if (x && y) record(ranges, result, (Range){x->min - y->max, x->max - y->min});
    break;
  case OP_ARITH_MULI:
    if (x && y && x->min >= 0 && y->min >= 0)
      record(ranges, result, (Range){x->min * y->min, x->max * y->max});
    break;
  default: break;
  }
}

// Whether the ranges decide x < y; if so, `holds` is that, or its opposite if `negated`.
static bool decide_less(const Range *x, const Range *y, bool negated, bool *holds) {
  *holds = (x->max < y->min) != negated;
  return x->max < y->min || x->min >= y->max;
}

static bool decide(CmpIPredicate predicate, const Range *x, const Range *y, bool *holds) {
  bool is_unsigned = predicate >= CMPI_ULT;
  if (!x || !y || (is_unsigned && (x->min < 0 || y->min < 0))) return false;
  switch (predicate) {
  case CMPI_SLT:
  case CMPI_ULT: return decide_less(x, y, false, holds);
  case CMPI_SGE:
  case CMPI_UGE: return decide_less(x, y, true, holds);
  case CMPI_SGT:
  case CMPI_UGT: return decide_less(y, x, false, holds);
  case CMPI_SLE:
  case CMPI_ULE: return decide_less(y, x, true, holds);
  default: *holds = predicate == CMPI_NE; return x->max < y->min || y->max < x->min;
  }
}

static bool fold_comparisons(PassRun *run) {
  Map ranges = {.arena = run->arena};
  Ops ops = ops_under(run->arena, run->module);
  bool changed = false;
  FOR_EACH (op, ops) {
    record_results(&ranges, *op);
    bool holds = false;
    if (op_kind(*op) != OP_ARITH_CMPI ||
        !decide(arith_cmpi_predicate(*op), range_of(&ranges, arith_cmpi_lhs(*op)),
                range_of(&ranges, arith_cmpi_rhs(*op)), &holds) ||
        !pass_allows_rewrite(run, *op))
      continue;
    Builder b = builder_before(run->arena, *op);
    replace_op(*op, VALUES(build_int(&b, result_type(*op, 0), holds)));
    changed = true;
  }
  if (changed) canonicalize_ops(run->module);
  return true;
}

const Pass fold_comparisons_pass = {
    .flag = "fold-comparisons",
    .summary = "Remove masks that ranges prove always true or always false",
    .description =
        "An `arith.cmpi` becomes a constant if the ranges of its operands decide it, as in "
        "`start + arange(0, 64) < 512` inside `for start in range(0, 512, 64)`. Masks and selects "
        "that rest on it go too. Ranges come from constants, `tt.make_range` and loops with "
        "constant bounds, through sums and products that cannot wrap.",
    .run = fold_comparisons,
};
