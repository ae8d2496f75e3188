#include "passes/analysis/global_memory.h"

#include "dialects/ops.h"
#include "utils/rewrite.h"

bool orders_loads(Op op) {
  switch (op_kind(op)) {
  case OP_GPU_BARRIER:
  case OP_TT_ASSERT:
  case OP_CF_ASSERT:
  case OP_TT_CALL:
  case OP_TT_ATOMIC_CAS: return true;
  case OP_TT_ATOMIC_RMW: return op_is_used(op) && tt_atomic_rmw_sem(op) != MEM_SEMANTIC_RELAXED;
  case OP_TT_LOAD: return tt_load_is_volatile(op);
  default: return false;
  }
}

bool publishes_stores(Op op) {
  switch (op_kind(op)) {
  case OP_GPU_BARRIER:
  case OP_TT_ATOMIC_CAS: return true;
  case OP_TT_ATOMIC_RMW: return tt_atomic_rmw_sem(op) != MEM_SEMANTIC_RELAXED;
  default: return false;
  }
}

bool may_write_global_memory(Op op) {
  switch (op_kind(op)) {
  case OP_TT_PRINT:
  case OP_LLVM_INTR_ASSUME:
  case OP_TTG_LOCAL_ALLOC:
  case OP_TTG_LOCAL_DEALLOC:
  case OP_TTG_LOCAL_STORE:
  case OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL:
  case OP_TTG_ASYNC_COMMIT_GROUP:
  case OP_TTG_ASYNC_WAIT:
  case OP_TTNG_WARP_GROUP_DOT:
  case OP_TTNG_WARP_GROUP_DOT_WAIT:
  case OP_TTNG_FENCE_ASYNC_SHARED:
  case OP_TTNG_INIT_BARRIER:
  case OP_TTNG_INVAL_BARRIER:
  case OP_TTNG_BARRIER_EXPECT:
  case OP_TTNG_WAIT_BARRIER:
  case OP_TTNG_ASYNC_TMA_COPY_GLOBAL_TO_LOCAL: return false;
  default: return !region_count(op) && op_may_write_memory(op);
  }
}

Value root_parameter(Value address) {
  // An op in an unreachable block may use its own result.
  enum { MAX_STEPS = 64 };
  for (int step = 0; step < MAX_STEPS; step++) {
    Type type = type_of(address);
    if (!type_holds_pointers(type) && !is_tensordesc(type)) break;
    Op op = defining_op(address), holder = block_parent(value_block(address));
    if (exists(op) && op_kind(op) != OP_TT_LOAD) address = op_operand(op, 0);
    else if (exists(op)) break;
    else if (op_kind(holder) == OP_SCF_FOR) address = op_operand(holder, value_index(address) + 2);
    else
      return same(value_block(address), op_body(holder, 0)) && op_kind(holder) == OP_TT_FUNC
                 ? address
                 : NO_VALUE;
  }
  return NO_VALUE;
}
