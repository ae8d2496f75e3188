// A tensor descriptor becomes its base, its shape and strides as 64-bit integers, and whether it
// pads with NaN. That is also what Triton 3.6's launcher passes for a descriptor made on the host.
#include "dialects/ttg/tma_format.h"
#include "ir/rewrite.h"
#include "passes/compare.h"
#include "passes/list.h"
#include "passes/tma/map_types.h"
#include "passes/ttir/handles.h"
#include "passes/ttir/window.h"
#include "utils/bits.h"

enum { FIELDS_PER_DIM = 2, DESCRIPTOR_ALIGNMENT = 16 };

static bool is_handle(Type type) { return is_tensordesc(type) && !is_tensor_map(type); }

static Types field_types(Arena *arena, Type handle) {
  Type block = tensordesc_signless_block(handle);
  Types types = {0};
  PUSH(arena, types, pointer_type(element_type(block)));
  for (int i = 0; i < FIELDS_PER_DIM * rank_of(block); i++)
    PUSH(arena, types, int_type(type_context(handle), 64));
  PUSH(arena, types, int_type(type_context(handle), 1));
  return types;
}

// The base and all strides but the last are multiples of 16 bytes.
static int parameter_divisibility(Type handle, int field) {
  Type block = tensordesc_block(handle);
  int rank = rank_of(block), element_bytes = (int)ceil_div(element_bits(block), 8);
  if (field == 0) return DESCRIPTOR_ALIGNMENT;
  return field > rank && field < 2 * rank ? DESCRIPTOR_ALIGNMENT / element_bytes : 1;
}

static Values make(Builder *b, Op op, Values operands) {
  Value base = operands.at[0];
  Type global = pointer_type(pointee_type(type_of(base)));
  if (!same(global, type_of(base))) base = build_tt_bitcast(b, global, base);
  Values fields =
      values_concat(b->arena, VALUES(base), build_all_as_i64(b, values_from(operands, 1)));
  bool pads_with_nan = tt_make_tensor_descriptor_padding(op) == PADDING_OPTION_NAN;
  PUSH(b->arena, fields, build_int(b, int_type(b->context, 1), pads_with_nan));
  return fields;
}

static Value padding_of(Builder *b, Type tensor, Value pads_with_nan) {
  int64_t known = 0;
  if (!type_holds_floats(tensor) || match_int(pads_with_nan, &known))
    return build_padding(b, tensor, known ? PADDING_OPTION_NAN : PADDING_OPTION_ZERO);
  Type element = element_type(tensor);
  Value nan = build_padding(b, element, PADDING_OPTION_NAN);
  Value zero = build_padding(b, element, PADDING_OPTION_ZERO);
  return build_tt_splat(b, tensor, build_arith_select(b, element, pads_with_nan, nan, zero));
}

static void build_atomic(Builder *b, AtomicRmw operation, WindowAccess at, Value values) {
  build_tt_atomic_rmw(b, type_of(values), at.pointers, values, at.mask, operation,
                      MEM_SEMANTIC_RELAXED, MEM_SCOPE_GPU);
}

// Floats without a sign order as signed integers do, and those with one as unsigned ones reversed.
static void build_float_extremum(Builder *b, bool is_max, WindowAccess at, Value values) {
  Type integer = int_type(b->context, element_bits(type_of(values)));
  Type integers = with_element(type_of(values), integer), truth = mask_type(integers);
  Value bits = build_tt_bitcast(b, integers, values), zero = build_int(b, integers, 0);
  Value pointers = build_tt_bitcast(b, with_element(integers, pointer_type(integer)), at.pointers);
  Value numbers =
      build_arith_andi(b, at.mask, build_arith_cmpf(b, truth, values, values, CMPF_ORD));
  Value positive = build_arith_andi(b, numbers, build_compare(b, CMPI_SGE, bits, zero));
  Value negative = build_arith_xori(b, numbers, positive);
  build_atomic(b, is_max ? ATOMIC_RMW_MAX : ATOMIC_RMW_MIN, (WindowAccess){pointers, positive},
               bits);
  build_atomic(b, is_max ? ATOMIC_RMW_UMIN : ATOMIC_RMW_UMAX, (WindowAccess){pointers, negative},
               bits);
}

static AtomicRmw integer_atomic(DescriptorReduce kind, bool is_unsigned) {
  switch (kind) {
  case DESCRIPTOR_REDUCE_MIN: return is_unsigned ? ATOMIC_RMW_UMIN : ATOMIC_RMW_MIN;
  case DESCRIPTOR_REDUCE_MAX: return is_unsigned ? ATOMIC_RMW_UMAX : ATOMIC_RMW_MAX;
  case DESCRIPTOR_REDUCE_AND: return ATOMIC_RMW_AND;
  case DESCRIPTOR_REDUCE_OR: return ATOMIC_RMW_OR;
  case DESCRIPTOR_REDUCE_XOR: return ATOMIC_RMW_XOR;
  default: return ATOMIC_RMW_ADD;
  }
}

static void build_reduction(Builder *b, Op op, WindowAccess at, Value values) {
  DescriptorReduce kind = tt_descriptor_reduce_kind(op);
  if (type_holds_integers(type_of(values)))
    build_atomic(b, integer_atomic(kind, tensordesc_is_unsigned(operand_type(op, 0))), at, values);
  else if (kind == DESCRIPTOR_REDUCE_ADD) build_atomic(b, ATOMIC_RMW_FADD, at, values);
  else build_float_extremum(b, kind == DESCRIPTOR_REDUCE_MAX, at, values);
}

static bool check(Op op) {
  if (op_kind(op) != OP_TT_DESCRIPTOR_REDUCE) return true;
  DescriptorReduce kind = tt_descriptor_reduce_kind(op);
  return (kind != DESCRIPTOR_REDUCE_INC && kind != DESCRIPTOR_REDUCE_DEC) ||
         op_error(op, "cannot use inc or dec, which atomics on pointers lack; use add");
}

static Window window_of(Builder *b, Op op, Values fields) {
  int rank = rank_of(tensordesc_block(operand_type(op, 0)));
  Type i64 = int_type(b->context, 64);
  Window window = {.base = fields.at[0],
                   .shape = values_slice(fields, 1, rank),
                   .strides = values_slice(fields, 1 + rank, rank - 1),
                   .checked_dims = low_mask(rank)};
  // The last stride is 1 by definition, even where it comes from the host.
  PUSH(b->arena, window.strides, build_int(b, i64, 1));
  Values operands = op_operands(b->arena, op);
  if (op_kind(op) == OP_TT_DESCRIPTOR_GATHER || op_kind(op) == OP_TT_DESCRIPTOR_SCATTER) {
    window.rows = operands.at[1];
    window.offsets = build_all_as_i64(b, VALUES(build_int(b, i64, 0), operands.at[2]));
  } else {
    window.offsets = build_all_as_i64(b, values_from(operands, operands.count - rank));
  }
  return window;
}

static Value access(Builder *b, Op op, Values fields) {
  Window window = window_of(b, op, fields);
  OpKind kind = op_kind(op);
  if (result_count(op)) {
    Type tensor = result_type(op, 0);
    WindowAccess at = build_window_access(b, &window, tensor);
    Value loaded =
        build_tt_load(b, tensor, at.pointers, at.mask, padding_of(b, tensor, LAST(fields)));
    if (kind == OP_TT_DESCRIPTOR_LOAD) {
      tt_load_set_cache(defining_op(loaded), tt_descriptor_load_cache(op));
      tt_load_set_evict(defining_op(loaded), tt_descriptor_load_evict(op));
    }
    return loaded;
  }
  Value values =
      kind == OP_TT_DESCRIPTOR_SCATTER ? tt_descriptor_scatter_src(op) : op_operand(op, 1);
  WindowAccess at = build_window_access(b, &window, type_of(values));
  if (kind == OP_TT_DESCRIPTOR_REDUCE) build_reduction(b, op, at, values);
  else build_tt_store(b, at.pointers, values, at.mask);
  return NO_VALUE;
}

static bool rewrite_tensor_descriptor(PassRun *run) {
  adopt_ready_made_maps(run);
  return expand_handles(run, &(HandleKind){.is_handle = is_handle,
                                           .field_types = field_types,
                                           .parameter_divisibility = parameter_divisibility,
                                           .make = make,
                                           .check = check,
                                           .access = access});
}

const Pass rewrite_tensor_descriptor_pass = {
    .flag = "rewrite-tensor-descriptor",
    .summary = "Turn tensor descriptors into tensors of pointers",
    .description =
        "Descriptor loads, stores, gathers, scatters and reductions become masked loads, stores "
        "and "
        "atomics. A descriptor parameter becomes its base pointer, an i64 for each extent, an i64 "
        "for each stride, and an i1 that is true for NaN padding, as in Triton 3.6 on a GPU "
        "without "
        "TMA. Descriptors that `--choose-tma` has made tensor maps stay. `--convert-to-gpu` does "
        "this itself if descriptors are left.",
    .run = rewrite_tensor_descriptor,
};
