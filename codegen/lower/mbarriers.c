// mbarriers. Each block of a cluster has its own. The region's leader (see tma.c) sets one up and
// arrives for all, and every thread waits for itself.
#include "codegen/emit/ptx.h"
#include "codegen/lower/tma.h"
#include "dialects/effects.h"

Value mbarrier_address(Lowering *l, Value memdesc) {
  SharedView view = shared_view(l, memdesc);
  return emit_view_start(l->e, &view);
}

static Value emit_is_first_lane(Emitter *e) {
  return emit_bits_equal(e, emit_thread_in_block(e), WARP_SIZE - 1, 0);
}

static void emit_on_mbarrier(Lowering *l, Op op, Value condition, Opcode opcode, int64_t number) {
  Value runs = arrives_by_warps(op) ? emit_is_first_lane(l->e) : emit_is_leader(l->e);
  if (exists(condition)) runs = emit_and(l->e, runs, lowered_at(l, condition, 0));
  emit_ptx_if(l->e, runs, opcode, ptx_in(mbarrier_address(l, op_operand(op, 0))),
              ptx_number(number));
}

// A ring's mbarriers are set up and given back in a row, for which one election will do.
static void emit_in_row(Lowering *l, Op op, Opcode opcode, int64_t number) {
  Emitter *e = l->e;
  Op previous = emitted_last_effect(e, last_op(e->b.block));
  Value is_leader = exists(previous) && emitted_as(e, previous, opcode)
                        ? op_operand(previous, operand_count(previous) - 1)
                        : emit_is_leader(e);
  emit_ptx_if(e, is_leader, opcode, ptx_in(mbarrier_address(l, op_operand(op, 0))),
              ptx_number(number));
}

// Before Hopper, only an arrival that cannot end the phase may count for several.
static void emit_arrival(Lowering *l, Op op) {
  Value condition = ttng_arrive_barrier_pred(op);
  int count = ttng_arrive_barrier_count(op);
  if (arrives_by_warps(op)) emit(l->e, (Instruction){PTX_WARP_SYNC});
  else emit_block_barrier(l->e);
  if (target_has(l->target, FEATURE_CLUSTERS)) {
    emit_on_mbarrier(l, op, condition, PTX_MBARRIER_ARRIVE, count);
    return;
  }
  if (count > 1) emit_on_mbarrier(l, op, condition, PTX_MBARRIER_ARRIVE_EARLY, count - 1);
  emit_on_mbarrier(l, op, condition, PTX_MBARRIER_ARRIVE_ONCE, 0);
}

static void emit_expectation(Lowering *l, Op op) {
  Emitter *e = l->e;
  bool arrives = !only_expects(op);
  // Other regions act on an arrival, and could end a phase twice before a slow warp here saw it.
  if (arrives && e->threads.warps > 1 && e->threads.warps < e->plan.warps) emit_block_barrier(e);
  emit_on_mbarrier(l, op, ttng_barrier_expect_pred(op),
                   arrives ? PTX_MBARRIER_EXPECT : PTX_MBARRIER_ANNOUNCE,
                   ttng_barrier_expect_size(op));
}

static void emit_wait(Lowering *l, Op op) {
  Emitter *e = l->e;
  Values operands =
      VALUES(mbarrier_address(l, op_operand(op, 0)), lowered_at(l, ttng_wait_barrier_phase(op), 0));
  Value condition = ttng_wait_barrier_pred(op);
  Block join =
      emit_if(e, exists(condition) ? lowered_at(l, condition, 0) : emit_bool(e, true), (Values){0});
  Opcode wait = target_has(l->target, FEATURE_CLUSTERS) ? PTX_MBARRIER_WAIT : PTX_MBARRIER_POLL;
  emit(e, (Instruction){wait, .operands = operands});
  emit_end_if(e, join, (Values){0});
}

void lower_mbarrier(Lowering *l, Op op) {
  bool is_hopper = target_has(l->target, FEATURE_CLUSTERS);
  switch (op_kind(op)) {
  case OP_TTNG_INIT_BARRIER:
    emit_in_row(l, op, is_hopper ? PTX_MBARRIER_INIT : PTX_MBARRIER_INIT_AMPERE,
                ttng_init_barrier_count(op));
    break;
  case OP_TTNG_INVAL_BARRIER:
    emit_in_row(l, op, is_hopper ? PTX_MBARRIER_INVAL : PTX_MBARRIER_INVAL_AMPERE, 0);
    break;
  case OP_TTNG_BARRIER_EXPECT: emit_expectation(l, op); break;
  case OP_TTNG_ARRIVE_BARRIER: emit_arrival(l, op); break;
  case OP_TTNG_ASYNC_COPY_MBARRIER_ARRIVE:
    emit_ptx(l->e, PTX_CP_ASYNC_ARRIVE,
             ptx_text(ttng_async_copy_mbarrier_arrive_no_increment(op) ? ".noinc" : ""),
             ptx_in(mbarrier_address(l, op_operand(op, 0))));
    break;
  default: emit_wait(l, op);
  }
}
