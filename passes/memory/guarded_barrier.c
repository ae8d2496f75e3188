// For the margin 4 * stride - 255:
//
//   %margin = 4 * (i64)%stride - 255       outside every loop that it does not depend on
//   scf.if (%margin <= 0) { gpu.barrier }
#include "analysis/at_hand.h"
#include "analysis/overlap.h"
#include "dialects/ops.h"
#include "passes/compare.h"
#include "passes/memory/global_order.h"
#include "passes/ttir/polynomials.h"

static bool are_at_hand(const Symbolic *symbolic, Polynomials margins, Op place) {
  FOR_EACH (margin, margins)
    if (!is_polynomial_at_hand(symbolic, *margin, place)) return false;
  return true;
}

void build_guarded_barrier(GlobalMemory *memory, Op op, Polynomials margins) {
  Op place = op;
  while (is_structured_control(op_parent(place)) &&
         are_at_hand(memory->symbolic, margins, op_parent(place)))
    place = op_parent(place);
  Builder b = builder_before(memory->arena, place);
  Value zero = build_int(&b, int_type(b.context, 64), 0), any_fails = NO_VALUE;
  FOR_EACH (margin, margins) {
    Value fails =
        build_compare(&b, CMPI_SLE, build_polynomial(&b, memory->symbolic, *margin), zero);
    any_fails = exists(any_fails) ? build_arith_ori(&b, any_fails, fails) : fails;
  }
  b = builder_before(memory->arena, op);
  Op guard = build_scf_if(&b, (Types){0}, any_fails);
  b = builder_at_end(b.arena, append_block(op_region(guard, 0), (Types){0}, b.loc), b.loc);
  build_gpu_barrier(&b);
  build_scf_yield(&b, (Values){0});
}
