// What changes as a block moves stays scalar, and what is a tensor stays the same:
//
//   pointers = splat(base + sum(offset * stride)) + sum(range * stride)
//   mask     = all(first <= range < end), where first and end are clamped to the block
//
// So a loop keeps only scalar work, masks compare 32-bit numbers that cannot overflow, and the
// alignment analysis sees a plain range next to multiples of what it knows about the array.
#include "passes/ttir/window.h"

#include "ir/rewrite.h"
#include "passes/compare.h"

#include <string.h>

Value build_as_i64(Builder *b, Value integer) {
  Type wide = with_element(type_of(integer), int_type(b->context, 64));
  return same(wide, type_of(integer)) ? integer : build_arith_extsi(b, wide, integer);
}

Values build_all_as_i64(Builder *b, Values integers) {
  Values wide = values_new(b->arena, integers.count);
  for (int i = 0; i < integers.count; i++) wide.at[i] = build_as_i64(b, integers.at[i]);
  return wide;
}

// The GPU's canonical NaN in every format: all bits set but the sign.
static double canonical_nan(void) {
  double nan = 0;
  memcpy(&nan, &(int64_t){INT64_MAX}, sizeof nan);
  return nan;
}

Value build_padding(Builder *b, Type type, PaddingOption padding) {
  if (!type_holds_pointers(type))
    return build_number(b, type, padding == PADDING_OPTION_NAN ? canonical_nan() : 0);
  return build_tt_int_to_ptr(b, type,
                             build_int(b, with_element(type, int_type(b->context, 64)), 0));
}

// A scalar in the shape of `model`.
static Value splat_like(Builder *b, Value scalar, Type model) {
  return is_tensor(model) ? build_tt_splat(b, with_element(model, type_of(scalar)), scalar)
                          : scalar;
}

Value build_spread(Builder *b, Value list, int dim, Type tensor) {
  Type element = element_type(type_of(list));
  for (int axis = 0; axis < rank_of(tensor); axis++) {
    if (axis == dim) continue;
    Shape shape = shape_insert(shape_of(type_of(list)), axis, 1);
    list = build_tt_expand_dims(b, tensor_type(&shape, element, NO_ATTR), list, axis);
  }
  Type whole = with_element(tensor, element);
  return same(whole, type_of(list)) ? list : build_tt_broadcast(b, whole, list);
}

static Value times_stride(Builder *b, Value coordinates, Value stride) {
  int64_t constant = 0;
  if (match_int(stride, &constant) && constant == 1) return coordinates;
  return build_arith_muli(b, coordinates, splat_like(b, stride, type_of(coordinates)));
}

static Value is_between(Builder *b, Value x, Value first, Value end) {
  Type type = type_of(x);
  Value from_first = build_compare(b, CMPI_SGE, x, splat_like(b, first, type));
  Value before_end = build_compare(b, CMPI_SLT, x, splat_like(b, end, type));
  return build_arith_andi(b, from_first, before_end);
}

// The i32 that an i64 was made from, or null.
static Value before_widening(Builder *b, Value wide) {
  Type i32 = int_type(b->context, 32);
  int64_t constant = 0;
  if (match_int(wide, &constant) && constant == (int32_t)constant)
    return build_int(b, i32, constant);
  Op widening = defined_by(wide, OP_ARITH_EXTSI);
  return exists(widening) && same(operand_type(widening, 0), i32) ? op_operand(widening, 0)
                                                                  : NO_VALUE;
}

// Where an array coordinate lies in the block [offset, offset + extent], as an i32. The loads of a
// short kernel wait for this, and in 32 bits it takes three instructions rather than eleven.
static Value place_in_block(Builder *b, Value coordinate, Value offset, int64_t extent) {
  Value narrow = before_widening(b, coordinate), start = before_widening(b, offset);
  if (exists(narrow) && exists(start)) {
    Value distance = build_arith_subi(b, build_arith_maxsi(b, narrow, start), start);
    return build_arith_minui(b, distance, build_int(b, type_of(start), extent));
  }
  Value end = build_arith_addi(b, offset, build_int(b, type_of(offset), extent));
  Value clamped = build_arith_maxsi(b, build_arith_minsi(b, coordinate, end), offset);
  return build_arith_trunci(b, int_type(b->context, 32), build_arith_subi(b, clamped, offset));
}

// One dimension's share. The distances are a list; the mask is a list or a scalar. Either may be
// null.
typedef struct Share {
  Value distances, mask;
} Share;

static Share share_of(Builder *b, const Window *window, int dim, int64_t extent) {
  Value offset = window->offsets.at[dim], size = window->shape.at[dim];
  bool is_checked = window->checked_dims >> dim & 1;
  Value zero = is_checked ? build_int(b, type_of(offset), 0) : NO_VALUE;
  if (dim == 0 && exists(window->rows)) {
    Value rows = build_as_i64(b, window->rows);
    return (Share){times_stride(b, rows, window->strides.at[dim]),
                   is_checked ? is_between(b, rows, zero, size) : NO_VALUE};
  }
  if (extent == 1)
    return (Share){.mask = is_checked ? is_between(b, offset, zero, size) : NO_VALUE};

  Type list = tensor_type(&(Shape){1, {extent}}, int_type(b->context, 32), NO_ATTR);
  Value range = build_tt_make_range(b, list, 0, (int)extent);
  Share share = {times_stride(b, build_as_i64(b, range), window->strides.at[dim])};
  if (!is_checked) return share;
  Value first = place_in_block(b, zero, offset, extent);
  share.mask = is_between(b, range, first, place_in_block(b, size, offset, extent));
  return share;
}

// Joins `term` to a running sum or conjunction, which starts as null.
static void accumulate(Builder *b, Value *total, Value (*join)(Builder *, Value, Value),
                       Value term) {
  *total = exists(*total) ? join(b, *total, term) : term;
}

WindowAccess build_window_access(Builder *b, const Window *window, Type tensor) {
  Value corner = window->base, distances = NO_VALUE, mask = NO_VALUE;
  for (int dim = 0; dim < window->shape.count; dim++) {
    Value moved = times_stride(b, window->offsets.at[dim], window->strides.at[dim]);
    corner = build_tt_addptr(b, type_of(corner), corner, moved);
    int tensor_dim = dim + rank_of(tensor) - window->shape.count;
    Share share = share_of(b, window, dim, dim_size(tensor, tensor_dim));
    if (exists(share.distances))
      accumulate(b, &distances, build_arith_addi,
                 build_spread(b, share.distances, tensor_dim, tensor));
    if (exists(share.mask))
      accumulate(b, &mask, build_arith_andi,
                 is_tensor(type_of(share.mask)) ? build_spread(b, share.mask, tensor_dim, tensor)
                                                : splat_like(b, share.mask, tensor));
  }
  Value pointers = splat_like(b, corner, tensor);
  if (exists(distances)) pointers = build_tt_addptr(b, type_of(pointers), pointers, distances);
  return (WindowAccess){pointers, mask};
}
