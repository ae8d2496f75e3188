// How long a product can run on. Its wait goes before the first op that could tell, which may be in
// the next iteration, or after the loop:
//
//   for {                                  for {
//                                            commit
//     ...                                    ...
//                                 ->         wait
//     tmem_load %d; ...; tmem_store %d       tmem_load %d; ...; tmem_store %d
//     tc_gen5_mma %p, %v, %d                 tc_gen5_mma %p, %v, %d {is_async}
//   }                                      }
//                                          commit; wait
#include "analysis/scratch.h"
#include "dialects/effects.h"
#include "dialects/ttng/products.h"
#include "dialects/ttng/tensor_memory.h"
#include "passes/schedule/multiplier.h"
#include "passes/tmem/columns.h"
#include "passes/tmem/completion.h"
#include "passes/tmem/products_of_dots.h"

#include <string.h>

typedef struct Running {
  Arena *arena;
  Op product;
  // Whether other ops may take room there, though the product keeps its buffers alive for longer.
  bool spares[IN_ITS_MEMORY];
} Running;

// Products on one accumulator run in order if their instructions are of one kind and shape.
static bool is_alike(Op product, Op other) {
  TensorProduct first, second;
  return same(product, other) || !is_tensor_product(other) ||
         (!plan_tensor_product(product, &first) && !plan_tensor_product(other, &second) &&
          !strcmp(first.kind, second.kind) && first.rows == second.rows &&
          first.columns == second.columns);
}

static bool meets_buffers(const Running *r, Op op, const Effect *effect) {
  bool is_reading = effect->action == READS;
  for (int i = 0; i < product_use_d_index(r->product); i++) {
    Value own = op_operand(r->product, i);
    bool follows = effect->action == UPDATES && effect->queue && same(effect->on, own) &&
                   i == PRODUCT_D && is_alike(r->product, op);
    if ((!is_reading || i == PRODUCT_D) && !follows && may_overlap(effect->on, own)) return true;
  }
  return false;
}

static bool effect_disturbs(const Running *r, Op op, const Effect *effect) {
  switch (effect->action) {
  case IS_OPAQUE:
  case RELEASES:
  case MEETS: return true;
  case STAYS: return !exists(op_attr(op, RETURNS_SUMS_ATTRIBUTE));
  // Whoever hears a signal may take the product to be complete, as after a commit it is.
  case SIGNALS: return !is_tensor_product(op) && op_kind(op) != OP_TTNG_TC_GEN5_COMMIT;
  case ALLOCATES: return !r->spares[effect->memory] || meets_buffers(r, op, effect);
  case FREES: return meets_buffers(r, op, effect);
  default: return is_access(effect->action) && meets_buffers(r, op, effect);
  }
}

static bool disturbs(const Running *r, Op op) {
  if (op_kind(op) == OP_TTG_WARP_SPECIALIZE) return true;
  Ops ops = ops_under(r->arena, op);
  PUSH(r->arena, ops, op);
  FOR_EACH (each, ops) {
    if (scratch_bytes(*each) && !r->spares[IN_SHARED_MEMORY]) return true;
    if (columns_for_scales(*each) && !r->spares[IN_TENSOR_MEMORY]) return true;
    OpEffects effects = op_effects(*each);
    FOR_EACH (effect, effects)
      if (effect_disturbs(r, *each, effect)) return true;
  }
  return false;
}

// A buffer from outside a loop lives all through it anyway.
static Running running_in(const PassRun *run, Op product, Op holder) {
  Running r = {run->arena, product, {true, true, true}};
  for (int i = 0; i < product_use_d_index(product); i++) {
    Value view = op_operand(product, i);
    Op alloc = is_memdesc(type_of(view)) ? allocation_of(view) : NO_OP;
    bool lasts = op_kind(holder) == OP_SCF_FOR && exists(alloc) && !op_is_inside(alloc, holder);
    if (is_memdesc(type_of(view)) && !lasts)
      r.spares[in_tensor_memory(type_of(view)) ? IN_TENSOR_MEMORY : IN_SHARED_MEMORY] = false;
  }
  r.spares[IN_TENSOR_MEMORY] =
      (r.spares[IN_TENSOR_MEMORY] && !columns_for_scales(product)) || has_columns_to_spare(run);
  return r;
}

// Whether it waits for a commit of its own that lies between `first` and itself.
static bool completes_since(Op op, Op first) {
  if (op_kind(op) != OP_TTNG_WAIT_BARRIER || !exists(op_attr(op, COMPLETION_ATTRIBUTE)))
    return false;
  FOR_USES (use, op_operand(op, 0))
    if (op_kind(use_op(use)) == OP_TTNG_TC_GEN5_COMMIT) return !op_is_before(use_op(use), first);
  return false;
}

// From `first` on, the op that must wait, or else `end`. Null if another's wait serves.
static Op find_stop(const Running *r, Op first, Op end) {
  Op op = first;
  for (; !same(op, end) && !disturbs(r, op); op = op_next(op))
    if (completes_since(op, first)) return NO_OP;
  return op;
}

// Whether a view that the product names stands for another buffer, or another part, each time.
static bool changes_sums(Op product, Op loop) {
  Value sums = op_operand(product, PRODUCT_D);
  return value_is_defined_inside(sums, loop) && !exists(defined_by(sums, OP_TTNG_TMEM_ALLOC));
}

void await_after(const PassRun *run, Op product, Op op) {
  for (Block block = op_block(op);; block = op_block(op)) {
    Op holder = block_parent(block), end = last_op(block);
    Running r = running_in(run, product, holder);
    Op stop = find_stop(&r, op_next(op), end);
    if (!exists(stop)) return;
    if (!same(stop, end) || op_kind(holder) != OP_SCF_FOR || changes_sums(product, holder)) {
      build_completion(run->arena, (Completion){op_next(op), stop, product});
      return;
    }
    stop = find_stop(&r, first_op(block), op_next(op));
    if (exists(stop) && !same(stop, op_next(op)))
      build_completion(run->arena, (Completion){first_op(block), stop, product});
    op = block_parent(block);
  }
}
