// Eight warps hold 128 rows of sums with two warps on each row, so a reduction along the rows needs
// shared memory and barriers. tcgen05.ld can as well give each warp 16 whole rows:
//
//             lane 16      warp 4
//   before    row 16       column 32
//   after     column 32    row 16
//
// No blocked layout says that, as a tt.dot needs. So the two bits change places afterwards, in
// every tensor that has the layout or a slice of it.
#include "analysis/flow.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttng/placement.h"
#include "ir/rewrite.h"
#include "passes/layout/layout_rules.h"
#include "passes/list.h"

enum { HALF_WARP_BIT = LANE_BITS - 1, GROUP_BIT = 2 };

typedef struct Exchange {
  Attr before, after;
} Exchange;

// Null for an encoding that the exchange leaves alone.
static Attr exchanged(const Exchange *x, Attr encoding) {
  if (same(encoding, x->before)) return x->after;
  Encoding fields = encoding_fields(encoding);
  Attr parent = exists(fields.parent) ? exchanged(x, fields.parent) : NO_ATTR;
  return exists(parent) && fields.kind == ENCODING_SLICE ? slice_encoding(parent, (int)fields.dim)
                                                         : parent;
}

static Attr exchanged_in(const Exchange *x, Value value) {
  return exchanged(x, encoding_of(type_of(value)));
}

// Whether the op means the same when all those layouts change alike.
static bool follows(const Exchange *x, Op op, Value tensor) {
  OpKind kind = op_kind(op);
  if (kind == OP_TTNG_TMEM_ALLOC || kind == OP_TTNG_TMEM_LOAD || kind == OP_TTNG_TMEM_STORE) {
    Type buffer = kind == OP_TTNG_TMEM_ALLOC ? result_type(op, 0) : operand_type(op, 0);
    return plan_tmem_access(with_encoding(type_of(tensor), exchanged_in(x, tensor)), buffer,
                            &(TensorAccess){0});
  }
  LayoutRule rule = layout_rule(op);
  return encoding_kind(encoding_of(type_of(tensor))) != ENCODING_DOT_OPERAND &&
         (rule == RULE_SAME || rule == RULE_REDUCE || rule == RULE_EXPAND ||
          kind == OP_TTG_CONVERT_LAYOUT || is_structured_control(op) || kind == OP_SCF_YIELD ||
          kind == OP_SCF_CONDITION || kind == OP_TTG_WARP_YIELD || kind == OP_TTG_WARP_SPECIALIZE);
}

static void exchange_bits(const PassRun *run, const Exchange *x, Op function) {
  Ops ops = ops_under(run->arena, function);
  PUSH(run->arena, ops, function);
  Values changing = {0};
  FOR_EACH (op, ops) {
    Values values = values_defined_by(run->arena, (Ops){op, 1});
    FOR_EACH (value, values) {
      if (!exists(exchanged_in(x, *value))) continue;
      if (!follows(x, *op, *value)) return;
      FOR_USES (use, *value)
        if (!follows(x, use_op(use), *value)) return;
      PUSH(run->arena, changing, *value);
    }
  }
  if (!pass_allows_rewrite(run, function)) return;
  FOR_EACH (value, changing) set_encoding(*value, exchanged_in(x, *value));
}

// Its `after` is null unless the op reduces rows that two warps share.
static Exchange exchange_for(Op op) {
  Type type = operand_type(op, 0);
  Exchange x = {encoding_of(type)};
  if (op_kind(op) != OP_TT_REDUCE || rank_of(type) != 2 || tt_reduce_axis(op) != 1 ||
      !is_register_encoding(x.before))
    return x;
  Layout layout = layout_of(type);
  uint32_t columns = layout_dim_mask(&layout, 1), row = layout.lanes.at[HALF_WARP_BIT];
  if (layout.warps.count != GROUP_BIT + 1 || !(layout.warps.at[GROUP_BIT] & columns) ||
      layout_coordinate(&layout, row, 0) != WARP_SIZE / 2)
    return x;
  layout.lanes.at[HALF_WARP_BIT] = layout.warps.at[GROUP_BIT];
  layout.warps.at[GROUP_BIT] = row;
  x.after = encoding_from_layout(op_context(op), &layout);
  return x;
}

static bool keep_rows_in_warps(PassRun *run) {
  if (!target_has(run->target, FEATURE_TENSOR_MEMORY)) return true;
  FOR_OPS (function, op_body(run->module, 0)) {
    Ops ops = ops_under(run->arena, function);
    Map loaded = {.arena = run->arena};
    FOR_EACH (op, ops) {
      if (op_kind(*op) == OP_TTNG_TMEM_LOAD) set_add(&loaded, encoding_of(result_type(*op, 0)).ptr);
      Exchange x = exchange_for(*op);
      if (!exists(x.after) || !set_has(&loaded, x.before.ptr)) continue;
      map_put(&loaded, x.before.ptr, NULL);
      exchange_bits(run, &x, function);
    }
  }
  return true;
}

const Pass keep_rows_in_warps_pass = {
    .flag = "keep-rows-in-warps",
    .summary = "Load whole rows of tensor memory into a warp, to reduce them there",
    .description = "Where eight warps load 128 rows and reduce along them, each warp gets 16 whole "
                   "rows instead of half of 32, so that the reduction needs no barrier.",
    .uses = USES_TARGET,
    .run = keep_rows_in_warps,
};
