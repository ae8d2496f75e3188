// The first release took a layout's highest warp bits for the block's rank. They become cuts along
// the same dimensions. With two blocks of four warps:
//
//   warpsPerCTA = [8, 1]   becomes   warpsPerCTA = [4, 1], CGALayout = [[1, 0]]
//
// Where a tensor is larger than the layout's tile, that moves elements to other threads. It changes
// no value, but the module loses the marks which say that its buffers and barriers are in place.
#include "dialects/ttg/upgrade.h"

#include "dialects/ops.h"
#include "dialects/ttg/encoding.h"
#include "ir/rewrite.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

typedef struct Upgrade {
  Arena *arena;
  Team team;
  Ops ops;
  Map upgraded; // From each old encoding.
} Upgrade;

// The block bits of an mma layout that make copies in some dot. They must go on doing so, as a cut
// would leave a block less than one instruction's tile.
static uint32_t copying_in_dots(const Upgrade *u, Attr mma) {
  uint32_t copying = 0;
  FOR_EACH (op, u->ops) {
    Type type = result_type(*op, 0);
    if ((op_kind(*op) != OP_TT_DOT && op_kind(*op) != OP_TTNG_WARP_GROUP_DOT) ||
        !same(encoding_of(type), mma) || rank_of(type) != encoding_rank(mma))
      continue;
    Shape shape = shape_of(type);
    if (!is_power_of_two(shape_elements(&shape)) || shape_elements(&shape) > 1 << MAX_TENSOR_BITS)
      continue;
    Layout layout = layout_of(type);
    copying |= layout_copy_mask(&layout) / (u->team.warps * WARP_SIZE);
  }
  return copying;
}

// Warps tile the dimensions in `order`, so the last of those give up theirs.
static void cut_warps(const Upgrade *u, Encoding *fields, const int *order, uint32_t copying) {
  Context context = mlirAttributeGetContext(fields->warps_per_cta);
  int rank = attr_length(fields->warps_per_cta), in_block = u->team.warps;
  Attr kept[MAX_RANK];
  Cuts cuts = {0};
  for (int i = 0; i < rank; i++) {
    int all = (int)attr_int_item(fields->warps_per_cta, order[i]), own = MIN(all, in_block);
    kept[order[i]] = attr_i64(context, own);
    in_block /= own;
    for (; own < all; own *= 2)
      cuts_push(&cuts, &(Shape){rank}, copying >> cuts.count & 1 ? NO_DIM : order[i]);
  }
  fields->warps_per_cta = attr_array(context, kept, rank);
  fields->blocks = cuts_attr(context, &cuts, rank);
}

static void split_warp_bases(const Upgrade *u, Encoding *linear) {
  Context context = mlirAttributeGetContext(linear->warps);
  int count = attr_length(linear->warps), in_block = floor_log2((uint64_t)u->team.warps);
  Attr bases[MAX_BASES];
  for (int i = 0; i < count; i++) bases[i] = attr_item(linear->warps, i);
  linear->warps = attr_array(context, bases, in_block);
  linear->blocks = attr_array(context, bases + in_block, count - in_block);
}

static Attr upgraded_encoding(Upgrade *u, Attr old) {
  Attr known = {map_get(&u->upgraded, old.ptr)};
  if (exists(known)) return known;
  Encoding fields = encoding_fields(old);
  int n = rank_of_fields(&fields) - 1, m = n - 1;
  if (exists(fields.parent)) fields.parent = upgraded_encoding(u, fields.parent);
  else if (fields.kind == ENCODING_LINEAR) split_warp_bases(u, &fields);
  else if (fields.kind == ENCODING_BLOCKED) cut_warps(u, &fields, blocking_of(old).order, 0);
  else
    cut_warps(u, &fields, fields.version == UNIT_WARP_GROUP ? (int[]){m, n, 0} : (int[]){n, m, 0},
              copying_in_dots(u, old));
  known = encoding_create(mlirAttributeGetContext(old), &fields);
  map_put(&u->upgraded, old.ptr, known.ptr);
  return known;
}

static Type upgraded_type(Upgrade *u, Type type) {
  Attr encoding = encoding_of(type);
  if (!is_register_encoding(encoding) || rank_of(type) > MAX_RANK ||
      encoding_support_problem(encoding))
    return type;
  Team team = encoding_team(encoding);
  if (team.blocks > 1 || team.warps != u->team.warps * u->team.blocks) return type;
  return with_encoding(type, upgraded_encoding(u, encoding));
}

static Types upgraded_types(Upgrade *u, Types types) {
  FOR_EACH (type, types) *type = upgraded_type(u, *type);
  return types;
}

// A function's signature and a constant's value repeat their types.
static void upgrade_attributes(Upgrade *u, Op op) {
  Attr signature = op_kind(op) == OP_TT_FUNC ? op_attr(op, "function_type") : NO_ATTR;
  Type type = exists(signature) && mlirAttributeIsAType(signature) ? mlirTypeAttrGetValue(signature)
                                                                   : (Type){0};
  if (exists(type) && mlirTypeIsAFunction(type))
    tt_func_set_function_type(
        op,
        attr_type(function_type(op_context(op), upgraded_types(u, function_inputs(u->arena, type)),
                                upgraded_types(u, function_results(u->arena, type)))));
  Attr value = op_kind(op) == OP_ARITH_CONSTANT ? op_attr(op, "value") : NO_ATTR;
  if (exists(value) && mlirAttributeIsADenseElements(value))
    arith_constant_set_value(
        op, mlirDenseElementsAttrReshapeGet(value, upgraded_type(u, mlirAttributeGetType(value))));
}

static void upgrade_values(Upgrade *u, Values values) {
  FOR_EACH (value, values) set_type(*value, upgraded_type(u, type_of(*value)));
}

void upgrade_cluster_layouts(Op op) {
  Team team = {(int)attr_int_or(op_attr(op, "ttg.num-warps"), 1),
               (int)attr_int_or(op_attr(op, "ttg.num-ctas"), 1)};
  if (team.blocks == 1) return;
  Arena arena = {0};
  Upgrade u = {&arena, team, ops_under(&arena, op), {.arena = &arena}};
  FOR_EACH (inner, u.ops) {
    upgrade_values(&u, op_results(&arena, *inner));
    for (int region = 0; region < region_count(*inner); region++)
      FOR_BLOCKS (block, op_region(*inner, region))
        upgrade_values(&u, block_arguments(&arena, block));
    upgrade_attributes(&u, *inner);
  }
  if (u.upgraded.count) {
    op_set_attr(op, "ttg.shared-allocated", NO_ATTR);
    op_set_attr(op, "ttg.barriers-inserted", NO_ATTR);
  }
  arena_free(&arena);
}
