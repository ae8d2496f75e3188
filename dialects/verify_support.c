#include "dialects/support.h"

#include "dialects/ttg/module.h"
#include "dialects/verify.h"
#include "gpu/target.h"

static bool check_threads(Op op) {
  if (attr_int_or(op_attr(op, "ttg.num-warps"), 0) > MAX_THREADS_PER_BLOCK / WARP_SIZE)
    return op_error(op, "needs ttg.num-warps to be at most 32, as a block has 1024 threads");
  return module_warp_size(op) == WARP_SIZE ||
         op_error(op, "needs ttg.threads-per-warp to be 32, as on every NVIDIA GPU");
}

static bool check_own_op(Op op) {
  if (op_kind(op) == OP_TT_FUNC) return verify_returns(op);
  return check_elementwise_support(op) && check_memory_support(op) && check_tensor_support(op) &&
         check_dot_support(op) && check_ttg_support(op) && check_ttng_support(op);
}

static bool check_op(Op op, bool types_are_checked) {
  bool is_own = is_own_op(op);
  if ((op_kind(op) == OP_BUILTIN_MODULE || op_kind(op) == OP_TT_FUNC) && !check_threads(op))
    return false;
  if (is_own && !((types_are_checked || check_types_supported(op)) && check_own_op(op)))
    return false;
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i))
      FOR_OPS (inner, block)
        if (!check_op(inner, types_are_checked || is_own)) return false;
  return true;
}

bool check_support(Op module) { return check_op(module, false); }
