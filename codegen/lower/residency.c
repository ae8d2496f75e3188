// Left to itself, ptxas errs in two ways. It may give a kernel that needs every register only 32,
// and holds loads back to save a few. And it takes a few more than would let a second block in.
#include "codegen/lower/residency.h"

#include "analysis/pressure.h"
#include "codegen/lower/pressure_order.h"
#include "dialects/ttg/dot.h"
#include "dialects/ttg/module.h"
#include "ir/attrs.h"

// TUNING: with this many multiplies in a row, ptxas gave up on two kernels and spilled everything.
enum { ENDLESS_MULTIPLIES = 4096 };

static bool has_endless_dot(const Lowering *l, Op function) {
  Ops ops = ops_under(l->arena, function);
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_TT_DOT && dot_row(*op, l->target)->unit == UNIT_THREAD &&
        registers_for(result_type(*op, 0)) * dot_product(*op).k >= ENDLESS_MULTIPLIES)
      return true;
  return false;
}

// Whether a second block is what halving the registers would gain. A third gained nothing.
static bool has_room_for_second(const Lowering *l, Op function) {
  int warps = l->e->plan.warps;
  int64_t shared = attr_int_or(op_attr(l->e->module, "ttg.shared"), 0);
  return (warps == 8 || warps == 16) && warps == module_num_warps(function) &&
         target_resident_blocks(l->target, shared) > 1;
}

// TUNING: in eighths of a thread's share. On an H200, kernels that the estimates put between these
// were 1.1 to 1.5 times as fast in two blocks. The estimate for dots leaves out addresses.
static bool nearly_fits(int64_t peak, int share, bool multiplies) {
  int64_t eighths = 8 * peak;
  return multiplies ? eighths > 4 * share && eighths <= 7 * share && share > 64
                    : eighths > 7 * share && eighths <= 9 * share;
}

int settle_resident_blocks(Lowering *l, Op function) {
  int warps = l->e->plan.warps, limit = register_limit(warps);
  // The code around a dot has been put in order already.
  bool multiplies = exists(l->last_multiply);
  int64_t peak = multiplies ? peak_registers(l->arena, function) : order_for_registers(l->e, limit);
  if (multiplies ? peak > limit + limit / 8 || has_endless_dot(l, function)
                 : peak + SPARE_REGISTERS > limit)
    return 1;
  return has_room_for_second(l, function) &&
                 nearly_fits(peak, register_limit(2 * warps), multiplies)
             ? 2
             : 0;
}
