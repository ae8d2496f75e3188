#include "codegen/lower/legality.h"

#include "analysis/flow.h"
#include "codegen/lower/elementwise.h"
#include "codegen/lower/partitions.h"
#include "codegen/lower/scalar_regions.h"
#include "codegen/lower/tensor_memory.h"
#include "codegen/lower/tile_maps.h"
#include "codegen/lower/tma.h"
#include "codegen/lower/tma_rows.h"
#include "codegen/lower/wgmma.h"
#include "dialects/ttg/block_scales.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/ttg/tma_format.h"
#include "dialects/ttng/tensor_memory.h"
#include "utils/bits.h"

#include <inttypes.h>
#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

// Each costs compile time in step with its count, and is far past what a GPU runs well.
enum { MAX_ELEMENTS_PER_THREAD = 1 << 15, MAX_MULTIPLIES_PER_THREAD = 1 << 18 };

typedef struct Legality {
  Arena *arena;
  const Target *target;
  Map legal_types, called;
  Map forking; // The kernels in which a fork has been met.
} Legality;

static bool is_lowered_element(Type element) {
  return scalar_of(element) != SCALAR_OTHER ||
         (is_pointer(element) && !is_tensor(pointee_type(element)));
}

static bool check_type(Legality *legality, Op op, Type type) {
  if (!set_add(&legality->legal_types, type.ptr) || is_token(type)) return true;
  if (is_tensor_map(type)) {
    const char *problem = target_has(legality->target, FEATURE_TMA) ? tensor_map_problem(type)
                                                                    : "it needs sm_90a or later";
    return !problem || op_error(op, "has a descriptor that TMA cannot take: %s", problem);
  }
  Type element = is_memdesc(type) ? memdesc_of(type).element : element_type(type);
  if (!is_lowered_element(element))
    return op_error(op, "has a value of type %s, which cannot be compiled for %s",
                    type_string(legality->arena, element), legality->target->name);
  if (in_tensor_memory(type))
    return (element_bits(type) >= 8 || op_error(op, "needs whole bytes in tensor memory")) &&
           (target_has(legality->target, FEATURE_TENSOR_MEMORY) ||
            op_error(op, "needs tensor memory, which %s lacks; compile the TTIR for it instead",
                     legality->target->name));
  if (is_memdesc(type)) {
    SharedLayout layout = buffer_layout(type);
    return bases_mask(&layout.ranks) < (uint32_t)module_num_ctas(op) ||
           op_error(op, "has a buffer that is divided among more blocks than its cluster has");
  }
  if (!is_tensor(type)) return true;
  if (!exists(encoding_of(type)))
    return op_error(op, "has a tensor without a layout; run --convert-to-gpu first");
  Layout layout = layout_of(type);
  if (layout_register_count(&layout) > MAX_ELEMENTS_PER_THREAD)
    return op_error(op,
                    "gives each thread %d elements of a tensor, and the limit is %d; use smaller "
                    "blocks or more warps",
                    layout_register_count(&layout), MAX_ELEMENTS_PER_THREAD);
  return true;
}

static bool check_types(Legality *legality, Op op, Types types) {
  FOR_EACH (type, types)
    if (!check_type(legality, op, *type)) return false;
  return true;
}

static bool check_region(Legality *legality, Op op, Region region) {
  FOR_BLOCKS (block, region)
    if (!check_types(legality, op,
                     types_of(legality->arena, block_arguments(legality->arena, block))))
      return false;
  Blocks blocks = reachable_blocks(legality->arena, region);
  FOR_EACH (block, blocks)
    if (!successor_count(last_op(*block)) && op_kind(last_op(*block)) != OP_UB_UNREACHABLE)
      return true;
  return blocks.count == 0 || op_error(op, "has a region that can never finish");
}

static bool check_multiplies(const Legality *legality, Op op, const MultiplyRow *row, int64_t k) {
  Layout result = layout_of(result_type(op, 0));
  int64_t multiplies =
      (layout_register_count(&result) * k / row->k) >> fragment_register_bits(row->c_fragment);
  return multiplies <= MAX_MULTIPLIES_PER_THREAD ||
         op_error(op,
                  "unrolls to %" PRId64 " multiply instructions on %s, and the limit is %d; use "
                  "smaller blocks or more warps",
                  multiplies, legality->target->name, MAX_MULTIPLIES_PER_THREAD);
}

static bool check_dot(const Legality *legality, Op op) {
  const MultiplyRow *row = dot_row(op, legality->target);
  Product product = dot_product(op);
  if (!row)
    return op_error(op,
                    "has an mma layout, but %s has no such instruction for %s times %s at this "
                    "precision; compile the TTIR for this target instead",
                    legality->target->name, scalar_name(product.a), scalar_name(product.b));
  Encoding a = encoding_fields(encoding_of(type_of(tt_dot_a(op))));
  Encoding parent = encoding_fields(a.parent);
  if (parent.version == UNIT_WARP &&
      attr_int_item(parent.instr_shape, encoding_rank(a.parent) - 2) < row_extent(row, DIM_M))
    return op_error(op, "has instrShape [8, 8], but %s needs [16, 8]", row->instruction);

  return check_multiplies(legality, op, row, product.k);
}

// Any that lacks its instruction's layouts has been decomposed.
static bool check_scaled_dot(const Legality *legality, Op op) {
  ScaledOperand a = scaled_operand(op, 0);
  return check_multiplies(legality, op, scaled_row(op, legality->target, UNIT_WARP),
                          a.shape.size[a.k_dim]);
}

static bool check_same_layout(Op op, Value first, Value second, const char *names) {
  return !exists(second) || same(encoding_of(type_of(first)), encoding_of(type_of(second))) ||
         op_error(op, "needs one layout for its %s", names);
}

static Feature feature_needed(Op op) {
  switch (op_kind(op)) {
  case OP_TTNG_INIT_BARRIER:
  case OP_TTNG_INVAL_BARRIER:
  case OP_TTNG_ARRIVE_BARRIER:
  case OP_TTNG_WAIT_BARRIER:
  case OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE: return FEATURE_ASYNC_COPY;
  case OP_TTNG_CLUSTER_ARRIVE:
  case OP_TTNG_CLUSTER_WAIT: return FEATURE_CLUSTERS;
  case OP_TTNG_ASYNC_TMA_GATHER: return FEATURE_TMA_GATHER;
  case OP_TTNG_ASYNC_TMA_SCATTER:
  case OP_TTNG_TC_GEN5_COMMIT: return FEATURE_TENSOR_MEMORY;
  default: return strncmp(op_name(op), "ttng.", strlen("ttng.")) ? FEATURE_NONE : FEATURE_TMA;
  }
}

static bool check_feature(const Legality *legality, Op op) {
  Feature needed = feature_needed(op);
  if (target_has(legality->target, needed)) return true;
  int oldest = 0;
  while (!target_has(target_at(oldest), needed)) oldest++;
  return op_error(op, "needs %s or later; compile the TTIR for %s instead", target_at(oldest)->name,
                  legality->target->name);
}

static bool is_in_kernel(const Legality *legality, Op op) {
  Op function = enclosing_op(op, OP_TT_FUNC);
  return is_kernel(function, set_has(&legality->called, tt_func_sym_name(function)));
}

// Only a kernel is handed global scratch, or takes tensor memory.
static bool check_in_kernel(Legality *legality, Op op) {
  return is_in_kernel(legality, op) ||
         op_error(op, "must be in a kernel, not in a function that is called; inline it");
}

static bool check_kind(Legality *legality, Op op) {
  if (family_of(op) == lower_tensor_memory_op)
    return check_in_kernel(legality, op) && check_tensor_memory_op(op);
  if (family_of(op) == lower_tensor_core_op)
    return check_in_kernel(legality, op) && check_tensor_core_op(legality->arena, op);
  switch (op_kind(op)) {
  case OP_TT_FUNC: {
    Type signature = mlirTypeAttrGetValue(tt_func_function_type(op));
    return check_types(legality, op, function_inputs(legality->arena, signature)) &&
           check_types(legality, op, function_results(legality->arena, signature));
  }
  case OP_TTNG_WARP_GROUP_DOT: return check_warp_group_dot(op, legality->target);
  case OP_TT_DOT: return check_dot(legality, op);
  case OP_TT_DOT_SCALED: return check_scaled_dot(legality, op);
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL:
  case OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL:
  case OP_TTNG_ASYNC_TMA_REDUCE: return check_bulk_copy(op);
  case OP_TTNG_ASYNC_TMA_GATHER:
  case OP_TTNG_ASYNC_TMA_SCATTER: return check_row_copy(op);
  case OP_TTNG_TILE_DESCRIPTOR: return check_tile_descriptor(op);
  case OP_TTG_GLOBAL_SCRATCH_ALLOC: return check_in_kernel(legality, op);
  case OP_TTG_WARP_SPECIALIZE: {
    Op kernel = enclosing_op(op, OP_TT_FUNC);
    return check_fork(op, is_in_kernel(legality, op), legality->target) &&
           (!set_add(&legality->forking, kernel.ptr) ||
            check_forks_together(legality->arena, kernel));
  }
  case OP_TT_ELEMENTWISE_INLINE_ASM: return check_inline_asm(legality->arena, op);
  case OP_TT_GATHER:
    return check_same_layout(op, tt_gather_indices(op), op_result(op, 0), "indices and its result");
  case OP_TT_HISTOGRAM:
    return check_same_layout(op, tt_histogram_src(op), tt_histogram_mask(op),
                             "source and its mask");
  case OP_ARITH_CONSTANT:
    return !is_tensor(result_type(op, 0)) ||
           mlirAttributeIsADenseElements(arith_constant_value(op)) ||
           op_error(op, "must list its elements as dense<...>");
  default: return true;
  }
}

static bool is_lowered_op(Op op) {
  switch (op_kind(op)) {
  case OP_TT_FUNC: return op_kind(op_parent(op)) == OP_BUILTIN_MODULE;
  case OP_CF_BR:
  case OP_CF_COND_BR:
  case OP_CF_SWITCH:
  case OP_SCF_CONDITION:
  case OP_SCF_YIELD:
  case OP_TT_MAP_ELEMENTWISE_RETURN:
  case OP_TT_REDUCE_RETURN:
  case OP_TT_RETURN:
  case OP_TT_SCAN_RETURN:
  case OP_TTG_WARP_RETURN:
  case OP_TTG_WARP_SPECIALIZE_PARTITIONS:
  case OP_TTG_WARP_YIELD:
  case OP_UB_UNREACHABLE: return true;
  default: return family_of(op) && op_kind(op_parent(op)) != OP_BUILTIN_MODULE;
  }
}

static bool check_op(Legality *legality, Op op) {
  if (!check_types(legality, op, types_of(legality->arena, op_results(legality->arena, op))))
    return false;
  if (!is_lowered_op(op)) return op_error(op, "cannot be compiled for %s", legality->target->name);
  for (int i = 0; i < region_count(op); i++)
    if (!check_region(legality, op, op_region(op, i))) return false;
  return check_feature(legality, op) && check_kind(legality, op);
}

bool check_legality(Arena *arena, Op module, const Target *target) {
  if (!module_num_warps(module))
    return loc_error(op_loc(module), "the module has no layouts yet; run --convert-to-gpu first");
  Legality legality = {
      arena, target, {.arena = arena}, called_functions(arena, module), {.arena = arena}};
  Ops ops = ops_under(arena, module);
  FOR_EACH (op, ops)
    if (!check_op(&legality, *op)) return false;
  return check_scalar_regions(arena, module);
}
