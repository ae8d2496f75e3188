// Asynchronous copies: cp.async for each run that is whole in both global and shared memory. A copy
// that it cannot do (runs under 4 bytes, a fill other than zero, a target before sm_80, a buffer
// in another block) is a load and a store, whose data is simply there early.
#include "analysis/async_copy.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/global_access.h"
#include "codegen/lower/tma.h"
#include "dialects/ttg/tma_format.h"

// Whether the first `count` bits of a run are the low bits of the shared offset, which nothing else
// changes.
static bool stays_whole(const SharedLayout *shared, const Bases *inner, int count) {
  uint32_t within = ((uint32_t)shared->element_bytes << count) - 1;
  if (shared->view_bits & within) return false;
  for (int bit = 0; bit < shared->offsets.count; bit++) {
    int position = bases_find(inner, 1U << bit);
    bool is_inner = position >= 0 && position < count;
    uint32_t offset = shared->offsets.at[bit];
    if (is_inner ? offset != (uint32_t)shared->element_bytes << position : offset & within)
      return false;
  }
  return true;
}

static Runs plan_copy(Lowering *l, Op op, Value pointers, const SharedLayout *shared) {
  Runs runs = plan_runs(l, op, pointers, MAX_VECTOR_BYTES);
  int count = runs.inner.count;
  while (count && !stays_whole(shared, &runs.inner, count)) count--;
  return plan_runs(l, op, pointers, 1 << count);
}

// The bytes that are not read are written as zeros. ptxas turns this select into the copy's
// predicate, but not the nested ones that LLVM would make of it.
static Value emit_read_bytes(Emitter *e, int bytes, Value mask) {
  Values choice = VALUES(emit_i32(e, bytes), emit_i32(e, 0), mask);
  return emit_value(e, (Instruction){PTX_SELP, TYPES(e->i32), choice});
}

// The eviction policy is dropped: given one, ptxas may make an illegal instruction of the copy.
static void emit_copies(Lowering *l, Load load, const SharedView *view, const Runs *runs) {
  Emitter *e = l->e;
  int bytes = runs->length * view->layout.element_bytes;
  Bases threads = layout_threads(runs->layout);
  SharedAccess access = {ACCESS_VECTOR, runs->inner,
                         .addresses = bases_compose(&view->layout.offsets, &threads)};
  // Only 16-byte copies can pass L1 by.
  const char *cache = bytes == MAX_VECTOR_BYTES && load.cache != CACHE_MODIFIER_CA ? "cg" : "ca";
  Value is_writer = emit_is_storer(e, view, runs->layout);

  for (int first = 0; first < layout_register_count(runs->layout); first++) {
    if (first & runs->inner_registers) continue;
    Value to = emit_shared_address(e, view, &access, layout_element(runs->layout, first, 0));
    Value read =
        exists(load.mask) ? emit_read_bytes(e, bytes, mask_at(l, load.mask, first)) : NO_VALUE;
    emit_ptx_if(e, is_writer, PTX_CP_ASYNC, ptx_text(cache), ptx_in(to),
                ptx_in(lowered_at(l, load.pointers, first)), ptx_number(bytes), ptx_in(read));
  }
}

static void lower_copy(Lowering *l, Op op) {
  Load load = {
      ttg_async_copy_global_to_local_src(op),   ttg_async_copy_global_to_local_mask(op),
      ttg_async_copy_global_to_local_other(op), ttg_async_copy_global_to_local_cache(op),
      ttg_async_copy_global_to_local_evict(op), ttg_async_copy_global_to_local_is_volatile(op)};
  SharedView view = shared_view(l, ttg_async_copy_global_to_local_result(op));
  Runs runs = plan_copy(l, op, load.pointers, &view.layout);
  if (target_has(l->target, FEATURE_ASYNC_COPY) &&
      stored_space(l->e, &view, runs.layout) == &shared_space && !load.is_volatile &&
      fills_with_zero_bits(load.other) &&
      runs.length * view.layout.element_bytes >= MIN_COPY_BYTES) {
    emit_copies(l, load, &view, &runs);
    return;
  }
  store_to_shared(l->e, &view, runs.layout, emit_load(l, op, load));
  // --insert-barriers takes every copy for a cp.async, which wgmma sees without a fence.
  if (target_has(l->target, FEATURE_TMA)) emit_proxy_fence(l->e, false);
}

void lower_async_copy(Lowering *l, Op op) {
  set_lowered(l, op_result(op, 0), (Values){0});
  if (op_kind(op) == OP_TTG_ASYNC_COPY_GLOBAL_TO_LOCAL) {
    lower_copy(l, op);
  } else if (target_has(l->target, FEATURE_ASYNC_COPY)) {
    if (op_kind(op) == OP_TTG_ASYNC_WAIT)
      emit_ptx(l->e, PTX_CP_ASYNC_WAIT, ptx_number(ttg_async_wait_num(op)));
    else emit(l->e, (Instruction){PTX_CP_ASYNC_COMMIT});
  }
}
