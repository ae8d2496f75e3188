#include "dialects/support.h"

#include "dialects/nvws/types.h"
#include "dialects/ttg/module.h"
#include "dialects/verify.h"
#include "gpu/target.h"

#include <string.h>

static bool is_in_dialect(Op op, const char *prefix) {
  return !strncmp(op_name(op), prefix, strlen(prefix));
}

static bool check_threads(Op op) {
  if (attr_int_or(op_attr(op, "ttg.num-warps"), 0) > MAX_THREADS_PER_BLOCK / WARP_SIZE)
    return op_error(op, "needs ttg.num-warps to be at most 32, as a block has 1024 threads");
  return module_warp_size(op) == WARP_SIZE ||
         op_error(op, "needs ttg.threads-per-warp to be 32, as on every NVIDIA GPU");
}

static bool check_own_op(Op op) {
  if (op_kind(op) == OP_TT_FUNC) return verify_returns(op);
  return check_elementwise_support(op) && check_memory_support(op) && check_tensor_support(op) &&
         check_dot_support(op) && check_tensor_memory_support(op) && check_ttg_support(op) &&
         check_ttng_support(op) && check_nvws_support(op);
}

static bool check_op(Op op, bool types_are_checked) {
  bool is_own = is_own_op(op);
  if (is_own && is_in_dialect(op, "nvg."))
    return op_error(op, "is a step inside Triton's lowering; start from the kernel's TTGIR");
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

bool check_meaning(Op module) { return check_op(module, false); }

static const char IN_NVWS[] = "is a step inside Triton's warp specialization, which can be read "
                              "and run in ref but not compiled; start from the kernel's TTIR";

static const char *why_type_is_refused(Type type) {
  return aref_buffer_count(type) || is_channel(type) ? IN_NVWS : NULL;
}

bool check_type_compilable(Type type, Loc loc) {
  const char *reason = why_type_is_refused(type);
  return !reason || loc_error(loc, "this type %s", reason);
}

// An op that uses such a type comes after the one that gives it.
static const char *why_op_is_refused(Op op) {
  const char *reason = is_in_dialect(op, "nvws.") ? IN_NVWS : NULL;
  for (int i = 0; !reason && i < result_count(op); i++)
    reason = why_type_is_refused(result_type(op, i));
  return reason;
}

bool check_compilable(Op op) {
  const char *reason = why_op_is_refused(op);
  if (reason) return op_error(op, "%s", reason);
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) {
      for (int j = 0; j < argument_count(block); j++)
        if (!check_type_compilable(type_of(block_argument(block, j)), op_loc(op))) return false;
      FOR_OPS (inner, block)
        if (!check_compilable(inner)) return false;
    }
  return true;
}

bool check_support(Op module) { return check_meaning(module) && check_compilable(module); }
