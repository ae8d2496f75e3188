// Which function lowers each op.
#include "codegen/lower/lowering.h"
#include "codegen/lower/tile_maps.h"

#include "codegen/lower/casts.h"
#include "codegen/lower/partitions.h"
#include "codegen/lower/tensor_memory.h"
#include "codegen/lower/tma_rows.h"
#include "codegen/lower/wgmma.h"
#include "dialects/ttng/tensor_memory.h"

static void lower_barrier(Lowering *l, Op op) {
  if (op_kind(op) == OP_TTG_LOCAL_BARRIER) emit_block_barrier(l->e);
  else emit_barrier(l->e);
}

// A program of one block is a cluster too.
static void lower_cluster_barrier(Lowering *l, Op op) {
  emit(l->e,
       (Instruction){op_kind(op) == OP_TTNG_CLUSTER_WAIT ? NVVM_CLUSTER_WAIT : NVVM_CLUSTER_ARRIVE,
                     .attrs = ATTRS({"aligned", attr_unit(l->e->b.context)})});
}

// The alignment analysis has read what an assumption says; ptxas would never see it.
static void lower_assumption(Lowering *l, Op op) {
  emit(l->e, (Instruction){LLVM_ASSUME, .operands = lowered(l, op_operand(op, 0))});
}

static Family *const families[OP_KIND_COUNT] = {
    [OP_ARITH_CONSTANT] = lower_source,
    [OP_TT_MAKE_RANGE] = lower_source,
    [OP_TT_SPLAT] = lower_source,
    [OP_TT_UNSPLAT] = lower_source,
    [OP_TT_GET_PROGRAM_ID] = lower_source,
    [OP_TT_GET_NUM_PROGRAMS] = lower_source,

    [OP_TTG_CONVERT_LAYOUT] = lower_movement,
    [OP_TTG_FP4_TO_FP] = lower_movement,
    [OP_TT_BROADCAST] = lower_movement,
    [OP_TT_CAT] = lower_movement,
    [OP_TT_EXPAND_DIMS] = lower_movement,
    [OP_TT_JOIN] = lower_movement,
    [OP_TT_RESHAPE] = lower_movement,
    [OP_TT_SPLIT] = lower_movement,
    [OP_TT_TRANS] = lower_movement,

    [OP_TT_DOT] = lower_dot,
    [OP_TT_DOT_SCALED] = lower_dot,
    [OP_TTNG_WARP_GROUP_DOT] = lower_warp_group_dot,
    [OP_TTNG_WARP_GROUP_DOT_WAIT] = lower_warp_group_wait,
    [OP_TT_REDUCE] = lower_reduce,
    [OP_TT_SCAN] = lower_scan,
    [OP_TT_GATHER] = lower_gather,
    [OP_TT_HISTOGRAM] = lower_histogram,

    [OP_TT_LOAD] = lower_load,
    [OP_TT_STORE] = lower_store,
    [OP_TT_ATOMIC_RMW] = lower_atomic,
    [OP_TT_ATOMIC_CAS] = lower_atomic,

    [OP_TTG_LOCAL_ALLOC] = lower_buffer_op,
    [OP_TTG_LOCAL_DEALLOC] = lower_buffer_op,
    [OP_TTG_LOCAL_LOAD] = lower_buffer_op,
    [OP_TTG_LOCAL_STORE] = lower_buffer_op,
    [OP_TTG_MEMDESC_INDEX] = lower_buffer_op,
    [OP_TTG_MEMDESC_REINTERPRET] = lower_buffer_op,
    [OP_TTG_MEMDESC_RESHAPE] = lower_buffer_op,
    [OP_TTG_MEMDESC_SUBSLICE] = lower_buffer_op,
    [OP_TTG_MEMDESC_TRANS] = lower_buffer_op,
    [OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL] = lower_async_copy,
    [OP_TTG_PREFETCH] = lower_prefetch,
    [OP_TTG_ASYNC_COMMIT_GROUP] = lower_async_copy,
    [OP_TTG_ASYNC_WAIT] = lower_async_copy,

    [OP_TTNG_INIT_BARRIER] = lower_mbarrier,
    [OP_TTNG_INVAL_BARRIER] = lower_mbarrier,
    [OP_TTNG_BARRIER_EXPECT] = lower_mbarrier,
    [OP_TTNG_ARRIVE_BARRIER] = lower_mbarrier,
    [OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE] = lower_mbarrier,
    [OP_TTNG_WAIT_BARRIER] = lower_mbarrier,
    [OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL] = lower_bulk_copy,
    [OP_TTNG_ASYNC_TMA_COPY_LOCAL_TO_GLOBAL] = lower_bulk_copy,
    [OP_TTNG_ASYNC_TMA_REDUCE] = lower_bulk_copy,
    [OP_TTNG_ASYNC_TMA_STORE_WAIT] = lower_bulk_copy,
    [OP_TTNG_ASYNC_TMA_GATHER] = lower_row_copy,
    [OP_TTNG_ASYNC_TMA_SCATTER] = lower_row_copy,
    [OP_TTG_GLOBAL_SCRATCH_ALLOC] = lower_tensor_map,
    [OP_TTNG_TENSORMAP_CREATE] = lower_tensor_map,
    [OP_TTNG_TENSORMAP_FENCEPROXY_ACQUIRE] = lower_tensor_map,
    [OP_TTNG_FIND_TILE_MAP] = lower_tile_map,
    [OP_TTNG_TILE_DESCRIPTOR] = lower_tile_map,
    [OP_TTNG_TENSORMAP_FIELDS] = lower_tensor_map,
    [OP_TTNG_REINTERPRET_TENSOR_DESCRIPTOR] = lower_tensor_map,
    [OP_TTNG_FENCE_ASYNC_SHARED] = lower_proxy_fence,

    [OP_TTNG_TMEM_ALLOC] = lower_tensor_memory_op,
    [OP_TTNG_TMEM_LOAD] = lower_tensor_memory_op,
    [OP_TTNG_TMEM_STORE] = lower_tensor_memory_op,
    [OP_TTNG_TMEM_SUBSLICE] = lower_tensor_memory_op,
    [OP_TTNG_TMEM_COPY] = lower_tensor_core_op,
    [OP_TTNG_TC_GEN5_MMA] = lower_tensor_core_op,
    [OP_TTNG_TC_GEN5_MMA_SCALED] = lower_tensor_core_op,
    [OP_TTNG_TC_GEN5_COMMIT] = lower_tensor_core_op,

    [OP_SCF_EXECUTE_REGION] = lower_control_flow,
    [OP_SCF_FOR] = lower_control_flow,
    [OP_SCF_IF] = lower_control_flow,
    [OP_SCF_WHILE] = lower_control_flow,
    [OP_TT_CALL] = lower_call,
    [OP_TTG_WARP_SPECIALIZE] = lower_fork,

    [OP_TT_ASSERT] = lower_assert,
    [OP_TT_PRINT] = lower_print,
    [OP_GPU_BARRIER] = lower_barrier,
    [OP_TTG_LOCAL_BARRIER] = lower_barrier,
    [OP_TTNG_CLUSTER_ARRIVE] = lower_cluster_barrier,
    [OP_TTNG_CLUSTER_WAIT] = lower_cluster_barrier,
    [OP_LLVM_INTR_ASSUME] = lower_assumption,
};

// Zero is as good as any other value, and keeps runs repeatable.
static void lower_poison(Lowering *l, Op op) {
  Types types = carried_types(l, TYPES(result_type(op, 0)));
  Values zeros = {0};
  FOR_EACH (type, types) PUSH(l->arena, zeros, emit_zero(l->e, *type));
  set_carried(l, VALUES(op_result(op, 0)), zeros);
}

static void lower_buffer_select(Lowering *l, Op op) {
  Values parts = {0};
  for (int i = 0; i < lowered(l, arith_select_true_value(op)).count; i++)
    PUSH(l->arena, parts,
         emit_select(l->e, lowered_at(l, arith_select_condition(op), 0),
                     lowered_at(l, arith_select_true_value(op), i),
                     lowered_at(l, arith_select_false_value(op), i)));
  set_lowered(l, op_result(op, 0), parts);
}

static void lower_as_first_operand(Lowering *l, Op op) {
  set_lowered(l, op_result(op, 0), lowered(l, op_operand(op, 0)));
}

Family *family_of(Op op) {
  OpKind kind = op_kind(op);
  Type type = result_type(op, 0);
  if (families[kind] == lower_buffer_op && in_tensor_memory(type)) return lower_tensor_memory_op;
  if (families[kind]) return families[kind];
  if (kind == OP_ARITH_MULF && factor_in_fp4_table(defining_op(op_operand(op, 0))) != 1)
    return lower_as_first_operand;
  if (kind == OP_UB_POISON) return lower_poison;
  if (kind == OP_ARITH_SELECT && (is_memdesc(type) || is_token(type) || is_tensordesc(type)))
    return lower_buffer_select;
  return can_lower_elementwise(op) ? lower_elementwise : NULL;
}
