// The rules of the ttg ops.
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/encoding.h"
#include "dialects/verify.h"
#include "utils/bits.h"

#include <string.h>

static bool verify_convert_layout(Op op) {
  Type from = operand_type(op, 0), to = result_type(op, 0);
  return same(with_encoding(from, encoding_of(to)), to) ||
         op_error(op, "must keep the shape and the element type");
}

static bool verify_fp4_to_fp(Op op) {
  Type bytes = operand_type(op, 0), floats = result_type(op, 0);
  int axis = ttg_fp4_to_fp_axis(op);
  if (scalar_of(bytes) != SCALAR_I8 || !type_holds_floats(floats) || element_bits(floats) != 16 ||
      axis < 0 || axis >= rank_of(bytes))
    return op_error(op, "must turn i8 into f16 or bf16 along one of its dimensions");
  Shape doubled = shape_of(bytes);
  doubled.size[axis] *= 2;
  return verify_result_shape(op, doubled);
}

static bool verify_global_scratch(Op op) {
  return (ttg_global_scratch_alloc_nbytes(op) >= 0 &&
          is_power_of_two(ttg_global_scratch_alloc_alignment(op))) ||
         op_error(op, "needs a size that is not negative, and an alignment that is a power of two");
}

static bool has_stages(const MemDesc *buffer) {
  return encoding_rank(buffer->encoding) < buffer->shape.rank;
}

static bool verify_one_stage(Op op, const MemDesc *buffer) {
  return !has_stages(buffer) ||
         op_error(op, "needs one stage of its buffer; take it with ttg.memdesc_index");
}

bool verify_contents(Op op, Type tensor, Type memdesc) {
  MemDesc buffer = memdesc_of(memdesc);
  Shape shape = shape_of(tensor);
  if (!shape_equal(&shape, &buffer.shape) || !same(element_type(tensor), buffer.element))
    return op_error(op, "needs a tensor with its buffer's shape and element type");
  return verify_one_stage(op, &buffer);
}

bool verify_mutable(Op op, Type memdesc) {
  return memdesc_of(memdesc).is_mutable || op_error(op, "needs a mutable buffer");
}

static bool is_whole(const MemDesc *buffer) {
  int skipped = buffer->alloc_shape.rank - buffer->shape.rank;
  return !memcmp(buffer->shape.size, buffer->alloc_shape.size + skipped,
                 buffer->shape.rank * sizeof(int64_t));
}

bool verify_allocation(Op op) {
  Type type = result_type(op, 0);
  MemDesc buffer = memdesc_of(type);
  if (!is_whole(&buffer)) return op_error(op, "must give a whole buffer, not a part of one");
  return operand_count(op) ? verify_contents(op, operand_type(op, 0), type)
                           : verify_mutable(op, type);
}

static bool verify_local_alloc(Op op) {
  if (ttg_local_alloc_has_alignment(op) && !is_power_of_two(ttg_local_alloc_alignment(op)))
    return op_error(op, "needs a power of two for its alignment");
  return verify_allocation(op);
}

static bool verify_write(Op op, Type tensor) {
  Type buffer = operand_type(op, 1);
  return verify_contents(op, tensor, buffer) && verify_mutable(op, buffer);
}

static bool check_async_copy(Op op) {
  if (exists(ttg_async_copy_global_to_local_other(op)) &&
      !exists(ttg_async_copy_global_to_local_mask(op)))
    return op_error(op, "has other without a mask");
  if (!is_power_of_two(ttg_async_copy_global_to_local_contiguity(op)))
    return op_error(op, "needs a power of two for its contiguity");
  return verify_write(op, loaded_type(operand_type(op, 0)));
}

static bool verify_prefetch(Op op) {
  Shape shape = shape_of(operand_type(op, 0));
  int dim = ttg_prefetch_dim(op), run = ttg_prefetch_run(op);
  return (dim >= 0 && dim < shape.rank && is_power_of_two(run) && run <= shape.size[dim]) ||
         op_error(op, "needs a run of a power of two that fits in a dimension of its tensor");
}

// Views

static bool check_placement(Op op, bool kept) {
  return kept || op_error(op, "needs a result whose layout finds each element where it already is");
}

// Whether the last `dims` dimensions of the buffers behind two views are the same.
static bool same_allocation(const MemDesc *a, const MemDesc *b, int dims) {
  return !memcmp(a->alloc_shape.size + a->alloc_shape.rank - dims,
                 b->alloc_shape.size + b->alloc_shape.rank - dims, dims * sizeof(int64_t));
}

static bool verify_index(Op op, const MemDesc *from, const MemDesc *to) {
  (void)to;
  return verify_result_shape(op, shape_remove(from->shape, 0));
}

static bool check_index(Op op, const MemDesc *from, const MemDesc *to) {
  if (!has_stages(from)) return op_error(op, "needs a buffer with a leading dimension of stages");
  return check_placement(op, same(from->encoding, to->encoding) &&
                                 same_allocation(from, to, to->shape.rank));
}

static bool verify_tile(Op op, const MemDesc *from, const MemDesc *to, int dim) {
  int64_t offset = attr_int_item(ttg_memdesc_subslice_offsets(op), dim), size = to->shape.size[dim];
  return (offset >= 0 && offset % size == 0 && offset + size <= from->shape.size[dim]) ||
         op_error(op,
                  "needs a tile inside its source, at a multiple of its extent, in dimension %d",
                  dim);
}

// The other dimensions, which the view does not cut, are left to check_subslice.
static bool verify_subslice(Op op, const MemDesc *from, const MemDesc *to) {
  int rank = from->shape.rank;
  if (to->shape.rank != rank || attr_length(ttg_memdesc_subslice_offsets(op)) != rank)
    return op_error(op, "must keep the rank, and needs an offset for each dimension");
  for (int dim = 0; dim < rank; dim++)
    if (to->shape.size[dim] < from->shape.size[dim] && !verify_tile(op, from, to, dim))
      return false;
  return true;
}

static bool check_subslice(Op op, const MemDesc *from, const MemDesc *to) {
  int rank = from->shape.rank;
  for (int dim = 0; dim < rank; dim++)
    if (!verify_tile(op, from, to, dim)) return false;
  if (!check_placement(op, same(from->encoding, to->encoding) && same_allocation(from, to, rank)))
    return false;
  SharedLayout whole = buffer_layout(operand_type(op, 0)), tile = buffer_layout(result_type(op, 0));
  return bases_rank(&whole.ranks) == bases_rank(&tile.ranks) ||
         op_error(op, "cannot cut a dimension that is divided among a cluster's blocks");
}

static SharedLayout placement(Type memdesc) {
  Shape whole = buffer_stage_shape(memdesc);
  return encoding_placement(memdesc_of(memdesc).encoding, &whole, 1);
}

static bool same_placement(const SharedLayout *a, const SharedLayout *b) {
  return !memcmp(&a->offsets, &b->offsets, sizeof(Bases)) &&
         !memcmp(&a->ranks, &b->ranks, sizeof(Bases)) && !memcmp(&a->gaps, &b->gaps, sizeof(Bases));
}

static bool verify_trans(Op op, const MemDesc *from, const MemDesc *to) {
  (void)to;
  Attr order = ttg_memdesc_trans_order(op);
  return verify_order(op, order, from->shape.rank) &&
         verify_result_shape(op, permuted_shape(&from->shape, order));
}

static bool check_trans(Op op, const MemDesc *from, const MemDesc *to) {
  Attr order = ttg_memdesc_trans_order(op);
  int rank = from->shape.rank;
  if (!verify_one_stage(op, from) || !verify_one_stage(op, to)) return false;
  Shape whole = buffer_stage_shape(operand_type(op, 0)), permuted = permuted_shape(&whole, order);
  Shape given = buffer_stage_shape(result_type(op, 0));
  Layout source = layout_empty(&whole);
  Bases moved = {0}; // From the result's element to the source's.
  for (int dim = rank - 1; dim >= 0; dim--) {
    int source_dim = (int)attr_int_item(order, dim);
    for (int bit = 0; bit < source.dim_bits[source_dim]; bit++)
      bases_push(&moved, 1U << (layout_dim_shift(&source, source_dim) + bit));
  }
  SharedLayout expected = placement(operand_type(op, 0)), found = placement(result_type(op, 0));
  expected.offsets = bases_compose(&expected.offsets, &moved);
  expected.ranks = bases_compose(&expected.ranks, &moved);
  return check_placement(op, shape_equal(&permuted, &given) && same_placement(&expected, &found));
}

static bool verify_reshape(Op op, const MemDesc *from, const MemDesc *to) {
  if (!is_whole(from)) return op_error(op, "cannot reshape a part of a buffer");
  return shape_elements(&from->shape) == shape_elements(&to->shape) ||
         op_error(op, "must keep the number of elements");
}

static bool check_reshape(Op op, const MemDesc *from, const MemDesc *to) {
  SharedLayout before = placement(operand_type(op, 0)), after = placement(result_type(op, 0));
  return verify_one_stage(op, from) && verify_one_stage(op, to) &&
         check_placement(op, is_whole(to) && same_placement(&before, &after));
}

typedef bool ViewRule(Op op, const MemDesc *from, const MemDesc *to);

static bool verify_view(Op op, ViewRule *geometry) {
  MemDesc from = memdesc_of(operand_type(op, 0)), to = memdesc_of(result_type(op, 0));
  if (!same(from.element, to.element)) return op_error(op, "must keep the element type");
  return geometry(op, &from, &to);
}

static bool check_view(Op op, ViewRule *placement) {
  MemDesc from = memdesc_of(operand_type(op, 0)), to = memdesc_of(result_type(op, 0));
  if (to.is_mutable > from.is_mutable) return op_error(op, "cannot make a buffer mutable");
  return placement(op, &from, &to);
}

bool verify_ttg_op(Op op) {
  switch (op_kind(op)) {
  case OP_TTG_CONVERT_LAYOUT: return verify_convert_layout(op);
  case OP_TTG_FP4_TO_FP: return verify_fp4_to_fp(op);
  case OP_TTG_GLOBAL_SCRATCH_ALLOC: return verify_global_scratch(op);
  case OP_TTG_LOCAL_ALLOC: return verify_local_alloc(op);
  case OP_TTG_LOCAL_LOAD: return verify_contents(op, result_type(op, 0), operand_type(op, 0));
  case OP_TTG_LOCAL_STORE: return verify_write(op, operand_type(op, 0));
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: return verify_mutable(op, operand_type(op, 1));
  case OP_TTG_PREFETCH: return verify_prefetch(op);
  case OP_TTG_ASYNC_WAIT:
    return ttg_async_wait_num(op) >= 0 || op_error(op, "cannot leave a negative number of groups");
  case OP_TTG_MEMDESC_INDEX: return verify_view(op, verify_index);
  case OP_TTG_MEMDESC_SUBSLICE: return verify_view(op, verify_subslice);
  case OP_TTG_MEMDESC_TRANS: return verify_view(op, verify_trans);
  case OP_TTG_MEMDESC_RESHAPE: return verify_view(op, verify_reshape);
  default: return true;
  }
}

bool check_ttg_support(Op op) {
  switch (op_kind(op)) {
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL: return check_async_copy(op);
  case OP_TTG_MEMDESC_INDEX: return check_view(op, check_index);
  case OP_TTG_MEMDESC_SUBSLICE: return check_view(op, check_subslice);
  case OP_TTG_MEMDESC_TRANS: return check_view(op, check_trans);
  case OP_TTG_MEMDESC_RESHAPE: return check_view(op, check_reshape);
  default: return true;
  }
}
