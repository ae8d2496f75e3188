// Peepholes that merge a few ops into one that the hardware does better. One walk in text order
// tries each op once, and then removes what the rewrites left unused.
#include "dialects/hints.h"
#include "dialects/ops.h"
#include "dialects/tt/combiner.h"
#include "dialects/tt/scaled_dot.h"
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/list.h"
#include "utils/bits.h"

#include <string.h>

// TUNING: below this a dot gains nothing over the elementwise form.
enum { MIN_DOT_EXTENT = 16 };

// The op that defines `value` for `user` alone, in its block, so that merging them repeats no work.
static Op private_producer(Value value, OpKind kind, Op user) {
  Op op = defined_by(value, kind);
  if (!exists(op) || !same(only_user(value), user) || op_has_hints(op)) return NO_OP;
  return same(op_block(op), op_block(user)) ? op : NO_OP;
}

// dot(a, b, 0) + x => dot(a, b, x)
static void add_into_dot(Builder *b, Op add) {
  for (int side = 0; side < 2; side++) {
    Op dot = private_producer(op_operand(add, side), OP_TT_DOT, add);
    // A dot that may sum imprecisely is followed by an add precisely to keep the total out of it.
    if (!exists(dot) || !is_zero_constant(tt_dot_c(dot)) || tt_dot_max_num_imprecise_acc(dot))
      continue;
    move_before(dot, b->before);
    tt_dot_set_c(dot, op_operand(add, 1 - side));
    replace_op(add, VALUES(op_result(dot, 0)));
    return;
  }
}

static bool is_same_condition(Value mask, Value condition) {
  Op splat = defined_by(mask, OP_TT_SPLAT);
  return same(mask, condition) || (exists(splat) && same(tt_splat_src(splat), condition));
}

// select(m, load(p, m), x) => load(p, m, x)
static void select_into_load(Builder *b, Op select) {
  Op load = private_producer(arith_select_true_value(select), OP_TT_LOAD, select);
  Value other = arith_select_false_value(select);
  if (!exists(load) || !is_same_condition(tt_load_mask(load), arith_select_condition(select)) ||
      !value_dominates(other, load))
    return;
  Builder at_load = builder_before(b->arena, load);
  replace_op(select, VALUES(build_load_like(&at_load, load, tt_load_mask(load), other)));
  erase_op(load);
}

// addptr(addptr(p, 3), 4) => addptr(p, 7)
static void merge_constant_offsets(Builder *b, Op outer) {
  Op inner = defined_by(tt_addptr_ptr(outer), OP_TT_ADDPTR);
  int64_t first = 0, second = 0, sum = 0;
  if (!exists(inner) || op_has_hints(inner) || !match_int(tt_addptr_offset(inner), &first) ||
      !match_int(tt_addptr_offset(outer), &second) || __builtin_add_overflow(first, second, &sum))
    return;
  // Each offset is widened alone, so their sum must not wrap.
  Type type = type_of(tt_addptr_offset(outer));
  if (type_holds_booleans(type) || type_holds_booleans(type_of(tt_addptr_offset(inner))) ||
      sign_extend((uint64_t)sum, element_bits(type)) != sum)
    return;
  tt_addptr_set_ptr(outer, tt_addptr_ptr(inner));
  tt_addptr_set_offset(outer, build_int(b, type, sum));
}

// ext(x) != 0 => x != 0. Triton widens a mask or a 16-bit float to compare it with a literal.
static void compare_unwidened(Builder *b, Op compare) {
  Op widening = defining_op(op_operand(compare, 0));
  OpKind kind = op_kind(widening);
  bool commutes = kind == OP_ARITH_EXTF ? element_bits(operand_type(widening, 0)) == 16
                                        : (kind == OP_ARITH_EXTSI || kind == OP_ARITH_EXTUI) &&
                                              element_bits(operand_type(widening, 0)) == 8 &&
                                              arith_cmpi_predicate(compare) == CMPI_NE;
  if (!commutes || !is_zero_constant(op_operand(compare, 1)) ||
      !exists(private_producer(op_operand(compare, 0), kind, compare)))
    return;
  Value narrow = op_operand(widening, 0);
  set_operands(compare, VALUES(narrow, build_number(b, type_of(narrow), 0)));
}

// The matrix that `value` repeats along a new dimension `axis`; null if it is anything else.
static Value repeated_matrix(Value value, int axis) {
  Op broadcast = defined_by(value, OP_TT_BROADCAST);
  Op expand =
      exists(broadcast) ? defined_by(tt_broadcast_src(broadcast), OP_TT_EXPAND_DIMS) : NO_OP;
  if (!exists(expand) || tt_expand_dims_axis(expand) != axis) return NO_VALUE;
  Value matrix = tt_expand_dims_src(expand);
  Shape expected = shape_remove(shape_of(type_of(value)), axis), actual = shape_of(type_of(matrix));
  return shape_equal(&expected, &actual) ? matrix : NO_VALUE;
}

// sum(a[:, :, None] * b[None, :, :], axis=1) => dot(a, b, 0), without the tensor of all products.
static void sum_into_dot(Builder *b, Op reduce) {
  Op product = private_producer(op_operand(reduce, 0), OP_ARITH_MULF, reduce);
  Type type = operand_type(reduce, 0);
  if (!exists(product) || operand_count(reduce) != 1 || rank_of(type) != 3 ||
      tt_reduce_axis(reduce) != 1 || scalar_of(type) != SCALAR_F32 || exists(encoding_of(type)) ||
      op_kind(only_combining_op(reduce)) != OP_ARITH_ADDF)
    return;
  for (int dim = 0; dim < 3; dim++)
    if (dim_size(type, dim) < MIN_DOT_EXTENT) return;
  for (int side = 0; side < 2; side++) {
    Value lhs = repeated_matrix(op_operand(product, side), 2);
    Value rhs = repeated_matrix(op_operand(product, 1 - side), 0);
    if (!exists(lhs) || !exists(rhs)) continue;
    Type sums = result_type(reduce, 0);
    replace_op(reduce, VALUES(build_tt_dot(b, sums, lhs, rhs, build_number(b, sums, 0))));
    return;
  }
}

static bool is_cast(Op op) { return exists(op) && op_is_elementwise(op) && operand_count(op) == 1; }

static bool is_multiplied(Value tile) {
  FOR_USES (use, tile) {
    Op user = use_op(use);
    if (op_kind(user) == OP_TT_TRANS) user = only_user(op_result(user, 0));
    if (is_dot(user) || (is_cast(user) && is_dot(only_user(op_result(user, 0))))) return true;
  }
  return false;
}

// reshape(load(p)) => load(reshape(p)), so that the tile can go straight to its dot's buffer.
static void reshape_into_load(Builder *b, Op reshape) {
  Value source = tt_reshape_src(reshape);
  Type tile = result_type(reshape, 0);
  Shape shape = shape_of(tile);
  Op load = defining_op(source);
  bool fits = is_tma_access(load) ? shapes_have_same_rows(shape_of(type_of(source)), shape)
                                  : op_kind(load) == OP_TT_LOAD && is_tensor(operand_type(load, 0));
  if (!fits || !exists(private_producer(source, op_kind(load), reshape)) ||
      exists(encoding_of(tile)) || !is_multiplied(op_result(reshape, 0)))
    return;
  Builder at_load = builder_before(b->arena, load);
  Values operands = op_operands(b->arena, load);
  FOR_EACH (operand, operands) {
    Type type = type_of(*operand);
    if (is_tensor(type))
      *operand = build_tt_reshape(&at_load, with_element(tile, element_type(type)), *operand);
  }
  replace_op(reshape, VALUES(op_result(build_like(&at_load, load, TYPES(tile), operands), 0)));
  erase_op(load);
}

// libdevice.exp2(x - m) => exp2(x - m), for a softmax that a dot multiplies. Keeping weights under
// 2^-126 takes four instructions for one, in attention's inner loop.
static void flush_tiny_weights(Builder *b, Op call) {
  Value power = op_result(call, 0), exponent = op_operand(call, 0);
  if (exists(defined_by(exponent, OP_ARITH_SUBF)) && is_multiplied(power))
    replace_op(call, VALUES(build_math_exp2(b, exponent)));
}

// Rounded on its own, as in libdevice's powers.
static Value build_product_like(Builder *b, Op call, Value x, Value y) {
  Op product = build_like(b, call, TYPES(type_of(x)), VALUES(x, y));
  op_set_attr(product, "symbol", attr_string(b->context, "__nv_fmul_rn"));
  return op_result(product, 0);
}

// libdevice.pow(x, 5) => x * (x * x) * (x * x), where libdevice runs a loop for each element.
static void multiply_out(Builder *b, Op call) {
  int64_t exponent = 0;
  if (!match_int(op_operand(call, 1), &exponent) || exponent < 2) return;
  Value square = op_operand(call, 0), power = NO_VALUE;
  for (; exponent; exponent /= 2) {
    if (exponent % 2) power = exists(power) ? build_product_like(b, call, power, square) : square;
    if (exponent > 1) square = build_product_like(b, call, square, square);
  }
  replace_op(call, VALUES(power));
}

static void simplify_call(Builder *b, Op call) {
  Type type = result_type(call, 0);
  if (!operand_count(call) || !same(operand_type(call, 0), type) || scalar_of(type) != SCALAR_F32)
    return;
  const char *symbol = tt_extern_elementwise_symbol(call);
  if (!strcmp(symbol, "__nv_exp2f") && operand_count(call) == 1) flush_tiny_weights(b, call);
  else if (!strcmp(symbol, "__nv_powif") && operand_count(call) == 2) multiply_out(b, call);
}

// Each may erase the op and ops before it, and no others.
static void (*const PEEPHOLES[OP_KIND_COUNT])(Builder *b, Op op) = {
    [OP_ARITH_ADDF] = add_into_dot,
    [OP_ARITH_ADDI] = add_into_dot,
    [OP_ARITH_CMPF] = compare_unwidened,
    [OP_ARITH_CMPI] = compare_unwidened,
    [OP_ARITH_SELECT] = select_into_load,
    [OP_TT_ADDPTR] = merge_constant_offsets,
    [OP_TT_REDUCE] = sum_into_dot,
    [OP_TT_RESHAPE] = reshape_into_load,
    [OP_TT_EXTERN_ELEMENTWISE] = simplify_call,
};

static bool combine(PassRun *run) {
  Ops ops = ops_under_children_first(run->arena, run->module);
  FOR_EACH (op, ops) {
    OpKind kind = op_kind(*op);
    if (kind == OP_TT_REDUCE && run->no_fma) continue; // A dot fuses.
    if (!PEEPHOLES[kind] || op_has_hints(*op) || !pass_allows_rewrite(run, *op)) continue;
    Builder b = builder_before(run->arena, *op);
    PEEPHOLES[kind](&b, *op);
  }
  erase_dead_ops(run->arena, run->module);
  return true;
}

const Pass combine_pass = {
    .flag = "combine",
    .summary =
        "Merge sums into dots, selects and reshapes into loads, and constant pointer offsets",
    .description =
        "`dot(a, b, 0) + x` becomes `dot(a, b, x)`. Bytes and 16-bit floats are compared with zero "
        "as they are. A select on a load's own mask becomes the load's `other`. A tile that is "
        "reshaped for a dot is loaded in that shape. Two constant pointer offsets become one, "
        "unless their sum would wrap. An f32 matrix product written as a broadcast product and a "
        "sum becomes an `ieee` dot. libdevice's `exp2` of a difference becomes `math.exp2` where a "
        "dot multiplies its result, and its `pow` with a constant integer exponent becomes the "
        "same products without a loop.",
    .uses = USES_NO_FMA,
    .run = combine,
};
