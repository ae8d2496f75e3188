// Where the consumers of a loop with a producer take each slot and give it back. Tiles that are
// done with at the same dot share a ring, so attention has one for K and one for V:
//
//   wait for K; start Q·K
//   ---
//   wait for the last iteration's P·V; release its V
//   wait for Q·K; release K; the softmax; wait for V
//   ---
//   start P·V
//
// Each half of the warps thus hands the tensor cores two dots in a row, and none of its own
// instructions comes between them.
#include "analysis/global_memory.h"
#include "analysis/pressure.h"
#include "ir/rewrite.h"
#include "passes/dot/tile_buffers.h"
#include "passes/schedule/plan.h"
#include "passes/schedule/plan_staggering.h"
#include "passes/schedule/wgmma.h"

struct Handing {
  Turns turns;
  Op first_wait, cut; // The waits for the first dot of a chain, and for the first of the turns.
  Ops carried_over;   // The wait for a chain's last dot and the release after it, if a stage late.
  Op late_release, next_wait; // On tcgen05, that release, and the ring's wait that it goes before.
};

static Ops wgmmas_in(const PassRun *run, Op loop) {
  Ops dots = {0};
  FOR_OPS (op, op_body(loop, 0))
    if (wgmma_form(op, run->target).is_async) PUSH(run->arena, dots, op);
  return dots;
}

static bool feeds(Arena *arena, Op dot, Op next) {
  Map followers = ops_that_follow_from(arena, dot);
  return set_has(&followers, next.ptr);
}

static bool hands_on(Op user) { return is_tile_view(user) || op_kind(user) == OP_TTG_LOCAL_LOAD; }

// The last op of the body that needs the view: a user of it, or of what is read from it.
static Op last_need(Value view, Op last) {
  FOR_USES (use, view) {
    Op user = use_op(use), need = op_ancestor_in(user, op_block(last));
    if (op_is_before(last, need)) last = need;
    if (hands_on(user)) last = last_need(op_result(user, 0), last);
  }
  return last;
}

static bool is_read_by(Value view, Op dot) {
  FOR_USES (use, view) {
    Op user = use_op(use);
    if (same(user, dot) || (hands_on(user) && is_read_by(op_result(user, 0), dot))) return true;
  }
  return false;
}

bool shares_slot_with_later_op(const Ring *ring, Op dot) {
  for (int i = 0; i < ring->stores.count; i++) {
    Value tile = op_result(ring->wait, i);
    if (is_read_by(tile, dot) && op_is_before(dot, last_need(tile, ring->wait))) return true;
  }
  return false;
}

// Whether the last dot can run on until the next iteration has started its first.
static bool can_carry_over(const PassRun *run, Op loop, const Ring *ring, Ops dots) {
  Value sum = op_result(LAST(dots), 0);
  Block body = op_body(loop, 0);
  if (!target_has(run->target, FEATURE_WGMMA) || !same(only_user(sum), last_op(body)) ||
      shares_slot_with_later_op(ring, LAST(dots)))
    return false;
  FOR_USES (use, block_argument(body, use_index(first_use(sum)) + 1)) {
    Op user = op_ancestor_in(use_op(use), body);
    if (op_is_terminator(user) || !op_is_before(dots.at[0], user)) return false;
  }
  for (Op op = op_next(ring->wait); !same(op, ring->release); op = op_next(op))
    if (op_kind(op) != OP_TT_DOT && disturbs_running_dot(run->arena, op, run->target)) return false;
  return registers_for(operand_type(LAST(dots), 0)) <=
         spare_registers(run->arena, loop, FOR_RESIDENT_OPERAND);
}

// Each ring's ops close in around what they are for.
static void tighten(const Ring *ring, Op done) {
  move_before(ring->acquire, ring->stores.at[0]);
  move_after(ring->commit, LAST(ring->stores));
  Op first = done;
  for (int i = 0; i < result_count(ring->wait); i++)
    FOR_USES (use, op_result(ring->wait, i)) {
      Op user = op_ancestor_in(use_op(use), op_block(done));
      if (op_is_before(user, first)) first = user;
    }
  // A copy could see what its own iteration goes on to store.
  for (Op op = op_next(ring->wait); op_is_before(op, first); op = op_next(op))
    if (may_write_global_memory_within(op)) first = op;
  // Nothing may come between the reads of a wgmma's operands and itself.
  while (op_kind(op_previous(first)) == OP_TTG_LOCAL_LOAD) first = op_previous(first);
  move_before(ring->wait, first);
  if (same(done, ring->release)) return;
  move_after(ring->release, done);
  set_timing(ring->release, timing_of(done));
}

// Gives the tiles that are not needed after `done` a ring of their own, and returns its release.
static Op release_after(const PassRun *run, Ring *rest, Op done) {
  int count = rest->stores.count, leaving = 0;
  bool *leaves = NEW(run->arena, bool, count);
  for (int i = 0; i < count; i++)
    leaving += leaves[i] = !op_is_before(done, last_need(op_result(rest->wait, i), rest->wait));
  if (!leaving) return NO_OP;
  Ring own = leaving == count ? *rest : split_ring(run->arena, rest, leaves);
  if (leaving == count) *rest = (Ring){0};
  tighten(&own, done);
  return own.release;
}

// tcgen05's waits go before whatever could tell, as a release can. So the last dot's comes when the
// next iteration is about to start its own.
static void release_late(Handing *h, const Ring *ring) {
  set_timing(ring->release, (Timing){timing_of(ring->wait).stage + 1});
  h->late_release = ring->release;
  h->next_wait = ring->wait;
}

Handing *write_handovers(const PassRun *run, Op loop, Ring ring, Op deferred) {
  Arena *arena = run->arena;
  Handing *h = NEW(arena, Handing, 1);
  if (!exists(deferred)) h->turns = choose_turns(run, loop, &ring);
  Ops dots = wgmmas_in(run, loop);
  bool starts_chain = dots.count > 1 && feeds(arena, dots.at[0], dots.at[1]);
  bool carries_over = starts_chain && can_carry_over(run, loop, &ring, dots);
  FOR_EACH (dot, dots) gather_reads(*dot);
  for (int i = 0; i + 1 < dots.count; i++) {
    if (!feeds(arena, dots.at[i], dots.at[i + 1])) continue;
    Op wait = add_wait(arena, dots.at[i], 0);
    if (i == 0) h->first_wait = wait;
    if (same(dots.at[i], h->turns.first)) h->cut = wait;
    release_after(run, &ring, wait);
  }
  if (carries_over) deferred = add_wait(arena, LAST(dots), 1);
  Op release = exists(deferred) ? release_after(run, &ring, deferred) : NO_OP;
  if (ring.stores.count) tighten(&ring, ring.release);
  if (starts_chain && ring.stores.count && target_has(run->target, FEATURE_TENSOR_MEMORY))
    release_late(h, &ring);
  if (carries_over) PUSH(arena, h->carried_over, deferred);
  if (carries_over && exists(release)) PUSH(arena, h->carried_over, release);
  return h;
}

void order_handovers(const Handing *h) {
  Op cut = h->cut;
  if (exists(h->late_release)) move_before(h->late_release, h->next_wait);
  FOR_EACH (op, h->carried_over) move_before(*op, h->first_wait);
  if (h->carried_over.count && same(cut, h->first_wait)) cut = h->carried_over.at[0];
  if (exists(cut)) set_partition(cut, gather_reads(h->turns.second));
}
