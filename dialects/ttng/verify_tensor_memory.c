// The rules of the ops on tensor memory.
#include "dialects/effects.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttng/tensor_memory.h"
#include "dialects/verify.h"

enum { A, B, D };

static bool verify_in_tensor_memory(Op op, Type buffer) {
  return in_tensor_memory(buffer) || op_error(op, "needs a buffer in tensor memory");
}

static bool verify_in_shared_memory(Op op, Type buffer) {
  return !in_tensor_memory(buffer) || op_error(op, "needs a buffer in shared memory");
}

// Only the form with brackets can show the token that an op takes.
static bool verify_chain(Op op) {
  bool takes = false, gives = result_count(op) && is_token(result_type(op, result_count(op) - 1));
  for (int i = 0; i < operand_count(op); i++) takes |= is_token(operand_type(op, i));
  return gives || !takes || op_error(op, "takes a token, and so must give one");
}

static bool verify_transfer(Op op, Type tensor, Type buffer) {
  return verify_in_tensor_memory(op, buffer) && verify_contents(op, tensor, buffer) &&
         verify_chain(op);
}

static bool verify_store(Op op) {
  Type buffer = type_of(ttng_tmem_store_dst(op));
  return verify_transfer(op, type_of(ttng_tmem_store_src(op)), buffer) &&
         verify_mutable(op, buffer);
}

static bool verify_subslice(Op op) {
  TmemLayout from = tmem_layout_of(operand_type(op, 0)), to = tmem_layout_of(result_type(op, 0));
  return (from.contents == TMEM_MATRIX && to.contents == TMEM_MATRIX &&
          from.tile_rows == to.tile_rows && from.stride == to.stride &&
          from.row_parts == to.row_parts && from.column_parts == to.column_parts) ||
         op_error(op, "needs two matrices in tensor memory whose layouts differ only in blockN");
}

static bool check_subslice(Op op) {
  MemDesc from = memdesc_of(operand_type(op, 0)), to = memdesc_of(result_type(op, 0));
  int first = ttng_tmem_subslice_n(op);
  if (from.shape.rank != 2 || to.shape.rank != 2 || !same(from.element, to.element) ||
      from.shape.size[0] != to.shape.size[0])
    return op_error(op, "must keep the rows and the element type of one stage");
  return (first >= 0 && first + to.shape.size[1] <= from.shape.size[1]) ||
         op_error(op, "needs columns inside its source");
}

static bool verify_copy(Op op) {
  Type from = type_of(ttng_tmem_copy_src(op)), to = type_of(ttng_tmem_copy_dst(op));
  Shape given = any_shape_of(from), taken = any_shape_of(to);
  Value barrier = ttng_tmem_copy_barrier(op);
  if (!verify_in_shared_memory(op, from) || !verify_in_tensor_memory(op, to) ||
      !verify_mutable(op, to) || (exists(barrier) && !verify_barrier(op, barrier)))
    return false;
  if (!shape_equal(&given, &taken)) return op_error(op, "needs two buffers of one shape");
  Encoding source = encoding_fields(memdesc_of(from).encoding);
  if (source.transposed || source.fp4_padded)
    return op_error(op, "cannot copy from a transposed or padded layout");
  TmemLayout layout = tmem_layout_of(to);
  bool is_matrix = layout.contents == TMEM_MATRIX;
  if (source.kind == ENCODING_NVMMA_SHARED && (source.swizzle_bytes != 0) != is_matrix)
    return op_error(op, "copies a matrix from a swizzled layout, and scales from a plain one");
  return !is_matrix || (layout.tile_rows == TMEM_LANES && element_bits(from) == TMEM_COLUMN_BITS) ||
         op_error(op, "copies a matrix only in 32-bit elements, with blockM = 128");
}

static bool check_copy(Op op) {
  return element_bits(operand_type(op, 0)) == element_bits(operand_type(op, 1)) ||
         op_error(op, "needs two buffers whose elements have one width");
}

// Products

static bool may_sum_in(Type factor, Scalar sum) {
  Scalar scalar = scalar_of(any_element_of(factor));
  if (scalar == SCALAR_F32 || scalar == SCALAR_BF16) return sum == SCALAR_F32;
  return (scalar == SCALAR_F16 || element_bits(factor) == 8) &&
         (sum == SCALAR_F32 || sum == SCALAR_F16);
}

static bool verify_elements(Op op) {
  Type a = operand_type(op, A), b = operand_type(op, B);
  Scalar sum = scalar_of(any_element_of(operand_type(op, D)));
  if (element_bits(a) != element_bits(b))
    return op_error(op, "needs factors whose elements have one width");
  return (may_sum_in(a, sum) && may_sum_in(b, sum)) ||
         op_error(op, "sums f32 and bf16 in f32, and f16 and 8-bit factors in f16 or f32");
}

static bool verify_signals(Op op) {
  Arena arena = {0};
  Values signals = tmem_product_signals(&arena, op);
  int barriers = 0;
  FOR_EACH (signal, signals) barriers += is_memdesc(type_of(*signal));
  bool ok = 2 * barriers == signals.count || op_error(op, "needs a condition for each barrier");
  for (int i = 0; ok && i < barriers; i++) ok = verify_barrier(op, signals.at[i]);
  arena_free(&arena);
  return ok && (!barriers || op_kind(op) != OP_TTNG_TC_GEN5_MMA || ttng_tc_gen5_mma_is_async(op) ||
                op_error(op, "signals a barrier, and so needs is_async"));
}

static bool is_for_tensor_cores(Type factor) {
  EncodingKind kind = encoding_kind(memdesc_of(factor).encoding);
  return kind == ENCODING_NVMMA_SHARED || kind == ENCODING_SHARED_LINEAR;
}

static bool verify_layouts(Op op) {
  TmemLayout a = tmem_layout_of(operand_type(op, A)), d = tmem_layout_of(operand_type(op, D));
  if ((a.stride != 1 && !is_for_tensor_cores(operand_type(op, A))) ||
      !is_for_tensor_cores(operand_type(op, B)))
    return op_error(op, "needs factors in nvmma_shared or shared_linear; the first may also be in "
                        "tensor memory, with colStride = 1");
  if (d.stride * element_bits(operand_type(op, D)) != TMEM_COLUMN_BITS)
    return op_error(op, "needs sums in tensor memory, each in a 32-bit column of its own");
  return !ttng_tc_gen5_mma_two_ctas(op) ||
         (d.is_paired && d.row_parts == 2 && d.column_parts == 1 && (!a.contents || a.is_paired)) ||
         op_error(op, "has two_ctas, and so needs layouts with CTASplitM = 2 and twoCTAs");
}

static bool verify_either_product(Op op) {
  return verify_chain(op) && verify_signals(op) && verify_elements(op);
}

static bool check_matrices(Op op) {
  for (int i = A; i <= D; i++)
    if (any_shape_of(operand_type(op, i)).rank != 2) return op_error(op, "needs three matrices");
  return verify_in_shared_memory(op, operand_type(op, B)) &&
         verify_in_tensor_memory(op, operand_type(op, D));
}

static bool check_shapes(Op op, Shape a, Shape b) {
  Shape d = any_shape_of(operand_type(op, D));
  return (a.size[0] == d.size[0] && a.size[1] == b.size[0] && b.size[1] == d.size[1]) ||
         op_error(op, "needs matrices of M x K, K x N and M x N");
}

static bool check_mma(Op op) {
  Type a = operand_type(op, A), b = operand_type(op, B);
  return check_matrices(op) && check_shapes(op, any_shape_of(a), any_shape_of(b)) &&
         ((is_float(any_element_of(a)) && is_float(any_element_of(b))) ||
          op_error(op, "needs factors that are floats"));
}

static bool check_scaled_mma(Op op) {
  if (!check_matrices(op)) return false;
  ScaledOperand a = scaled_operand(op, A), b = scaled_operand(op, B);
  return check_shapes(op, a.shape, b.shape) && check_scaled_storage(op, a) &&
         check_scaled_storage(op, b) && verify_scale(op, &a) && verify_scale(op, &b);
}

bool verify_tensor_memory_op(Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_TMEM_ALLOC:
    return verify_in_tensor_memory(op, result_type(op, 0)) && verify_allocation(op);
  case OP_TTNG_TMEM_LOAD: return verify_transfer(op, result_type(op, 0), operand_type(op, 0));
  case OP_TTNG_TMEM_STORE: return verify_store(op);
  case OP_TTNG_TMEM_SUBSLICE: return verify_subslice(op);
  case OP_TTNG_TMEM_COPY: return verify_copy(op);
  case OP_TTNG_TC_GEN5_MMA: return verify_either_product(op) && verify_layouts(op);
  case OP_TTNG_TC_GEN5_MMA_SCALED: return verify_either_product(op);
  default: return true;
  }
}

// An op whose record names shared memory must not be given a buffer in the other.
static bool check_spaces(Op op) {
  OpEffects effects = op_effects(op);
  FOR_EACH (effect, effects)
    if (effect->memory == IN_SHARED_MEMORY && exists(effect->on) &&
        !verify_in_shared_memory(op, type_of(effect->on)))
      return false;
  return true;
}

bool check_tensor_memory_support(Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_TMEM_SUBSLICE: return check_subslice(op);
  case OP_TTNG_TMEM_COPY: return check_copy(op);
  case OP_TTNG_TC_GEN5_MMA: return check_mma(op);
  case OP_TTNG_TC_GEN5_MMA_SCALED: return check_scaled_mma(op);
  case OP_TTNG_TC_GEN5_COMMIT: return verify_barrier(op, ttng_tc_gen5_commit_barrier(op));
  case OP_TTG_MEMDESC_SUBSLICE:
  case OP_TTG_MEMDESC_TRANS:
  case OP_TTG_MEMDESC_RESHAPE:
    return verify_in_shared_memory(op, operand_type(op, 0)) &&
           verify_in_shared_memory(op, result_type(op, 0));
  case OP_TTG_MEMDESC_REINTERPRET:
    return in_tensor_memory(operand_type(op, 0)) == in_tensor_memory(result_type(op, 0)) ||
           op_error(op, "cannot change the memory that a buffer is in");
  default: return check_spaces(op);
  }
}
