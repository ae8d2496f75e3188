// A block pointer becomes its base, then its shape, strides and offsets as 64-bit integers.
#include "ir/rewrite.h"
#include "passes/list.h"
#include "passes/ttir/handles.h"
#include "passes/ttir/window.h"

enum { FIELDS_PER_DIM = 3 };

static Types field_types(Arena *arena, Type handle) {
  Types types = {0};
  PUSH(arena, types, block_base_type(handle));
  for (int i = 0; i < FIELDS_PER_DIM * rank_of(pointer_pointee(handle)); i++)
    PUSH(arena, types, int_type(type_context(handle), 64));
  return types;
}

static Values make(Builder *b, Op op, Values operands) {
  Values fields = values_concat(b->arena, values_slice(operands, 0, 1),
                                build_all_as_i64(b, values_from(operands, 1)));
  if (op_kind(op) == OP_TT_MAKE_TENSOR_PTR) return fields;
  // The operands of tt.advance end with the old offsets and the steps.
  int rank = rank_of(pointer_pointee(result_type(op, 0)));
  fields.count -= rank;
  for (int i = fields.count - rank; i < fields.count; i++)
    if (!is_zero_constant(operands.at[i + rank]))
      fields.at[i] = build_arith_addi(b, fields.at[i], fields.at[i + rank]);
  return fields;
}

static Value access(Builder *b, Op op, Values fields) {
  Type block = pointer_pointee(operand_type(op, 0));
  int rank = rank_of(block);
  Window window = {.base = fields.at[0],
                   .shape = values_slice(fields, 1, rank),
                   .strides = values_slice(fields, 1 + rank, rank),
                   .offsets = values_slice(fields, 1 + 2 * rank, rank)};
  bool is_load = op_kind(op) == OP_TT_LOAD;
  Attr checked = is_load ? tt_load_boundary_check(op) : tt_store_boundary_check(op);
  for (int i = 0; i < attr_length(checked); i++)
    window.checked_dims |= 1U << attr_int_item(checked, i);
  WindowAccess at = build_window_access(b, &window, block);

  if (!is_load) {
    Op store = build_tt_store(b, at.pointers, tt_store_value(op), at.mask);
    tt_store_set_cache(store, tt_store_cache(op));
    tt_store_set_evict(store, tt_store_evict(op));
    return NO_VALUE;
  }
  bool is_padded = exists(at.mask) && tt_load_has_padding(op);
  Value other = is_padded ? build_padding(b, block, tt_load_padding(op)) : NO_VALUE;
  Op load = defining_op(build_tt_load(b, block, at.pointers, at.mask, other));
  tt_load_set_cache(load, tt_load_cache(op));
  tt_load_set_evict(load, tt_load_evict(op));
  tt_load_set_is_volatile(load, tt_load_is_volatile(op));
  return op_result(load, 0);
}

static bool rewrite_tensor_pointer(PassRun *run) {
  return expand_handles(run, &(HandleKind){.is_handle = type_is_block_pointer,
                                           .field_types = field_types,
                                           .make = make,
                                           .access = access});
}

const Pass rewrite_tensor_pointer_pass = {
    .flag = "rewrite-tensor-pointer",
    .summary = "Turn block pointers into tensors of pointers",
    .description =
        "Each block pointer becomes its base, shape, strides and offsets, also in loops, branches "
        "and calls. A load or store computes its pointers from them, and `boundaryCheck` becomes a "
        "mask. `--convert-to-gpu` does this itself if block pointers are left.",
    .run = rewrite_tensor_pointer,
};
