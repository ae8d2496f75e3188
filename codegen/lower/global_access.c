// tt.load and tt.store: one predicated ld.global or st.global for each run. Every thread that holds
// an element loads it, and one stores it.
#include "codegen/lower/global_access.h"

#include "analysis/pressure.h"
#include "analysis/runs.h"
#include "codegen/emit/ptx.h"
#include "codegen/lower/casts.h"
#include "codegen/lower/early_stores.h"
#include "utils/bits.h"

// Runs

static Runs runs_of(const Layout *layout, Bases inner) {
  return (Runs){layout, inner, 1 << inner.count,
                bases_invert(&layout->registers, bases_mask(&inner))};
}

Runs plan_runs(Lowering *l, Op op, Value pointers, int limit) {
  AccessWidth width = access_width(l->alignments, op);
  const Layout *layout = lowered_layout(l, type_of(pointers));
  Bases inner = {0};
  for (int step = 1; step < MIN(width.elements, limit); step *= 2)
    bases_push(&inner, (uint32_t)step << layout_dim_shift(layout, width.dim));
  return runs_of(layout, inner);
}

// The runs of a plain load or store need not follow one dimension. A copy may promise longer ones.
static Runs plan_plain_runs(Lowering *l, Op op, Value pointers, Value mask) {
  Runs straight = plan_runs(l, op, pointers, MAX_VECTOR_BYTES);
  Bases longest = access_run(l->alignments, op, pointers, mask);
  Runs any = runs_of(straight.layout, run_in_layout(&longest, straight.layout));
  return any.length > straight.length ? any : straight;
}

int run_register(const Runs *runs, int first, int index) {
  return first | layout_register_of(runs->layout, bases_apply(&runs->inner, index));
}

Values run_values(Lowering *l, const Runs *runs, Value tensor, int first) {
  Values values = values_new(l->arena, runs->length);
  for (int i = 0; i < values.count; i++)
    values.at[i] = lowered_at(l, tensor, run_register(runs, first, i));
  return values;
}

Value mask_at(Lowering *l, Value mask, int reg) {
  return exists(mask) ? lowered_at(l, mask, reg) : emit_bool(l->e, true);
}

Value emit_is_writer(Lowering *l, Op op, const Layout *layout) {
  return runs_once_per_program(op) ? emit_is_owner(l->e, layout) : emit_bool(l->e, true);
}

// Cache hints. Those that the instruction or the target lacks are dropped.

static const char *eviction_name(EvictionPolicy policy) {
  return policy == EVICTION_POLICY_FIRST ? "evict_first" : "evict_last";
}

Value emit_cache_policy(Emitter *e, EvictionPolicy policy) {
  if (policy == EVICTION_POLICY_NORMAL || !target_has(e->target, FEATURE_CACHE_POLICY))
    return NO_VALUE;
  return emit_ptx(e, PTX_CREATE_POLICY, ptx_text(eviction_name(policy)), ptx_out(e, e->i64)).at[0];
}

static const char *cache_operator(CacheModifier cache, bool is_store) {
  switch (cache) {
  case CACHE_MODIFIER_CG: return ".cg";
  case CACHE_MODIFIER_CS: return ".cs";
  case CACHE_MODIFIER_CA: return is_store ? "" : ".ca";
  case CACHE_MODIFIER_CV: return is_store ? "" : ".cv";
  case CACHE_MODIFIER_WB: return is_store ? ".wb" : "";
  case CACHE_MODIFIER_WT: return is_store ? ".wt" : "";
  default: return "";
  }
}

// One ld or st, but for its operands.
typedef struct AccessForm {
  const char *modifiers;
  Type word;    // The type of each register that it moves; PTX has none of 8 bits.
  Value policy; // Its last operand, if any.
} AccessForm;

static AccessForm choose_form(Emitter *e, Type element, int count, Load hints, bool is_store) {
  int bits = packed_bits(element) * count;
  int word_bits = MIN(bits, MAX(packed_bits(element), 32));
  AccessForm form = {.word = int_type(e->b.context, MAX(word_bits, 16))};
  Text text = {.arena = e->b.arena};
  text_format(&text, "%s.global", hints.is_volatile ? ".volatile" : "");
  if (!hints.is_volatile) {
    const char *cache = cache_operator(hints.cache, is_store);
    bool evicts = hints.evict != EVICTION_POLICY_NORMAL && target_has(e->target, FEATURE_EVICTION);
    if (evicts && !*cache) text_format(&text, ".L1::%s", eviction_name(hints.evict));
    form.policy = emit_cache_policy(e, hints.evict);
    text_format(&text, "%s%s", cache, exists(form.policy) ? ".L2::cache_hint" : "");
  }
  if (bits > word_bits) text_format(&text, ".v%d", bits / word_bits);
  text_format(&text, ".b%d", word_bits);
  form.modifiers = text.at;
  return form;
}

// Loads

static Values fill_words(Lowering *l, const Runs *runs, Load load, int first, Type element,
                         Type word) {
  if (exists(load.other)) return emit_repack(l->e, run_values(l, runs, load.other, first), word);
  Values zeros =
      values_new(l->arena, (int)ceil_div(packed_bits(element) * runs->length, packed_bits(word)));
  FOR_EACH (zero, zeros) *zero = emit_zero(l->e, word);
  return zeros;
}

// Lowering may find registers equal of which the analysis cannot say so.
static bool loads_alike(Lowering *l, Load load, int reg, int other_reg) {
  const Value operands[] = {load.pointers, load.mask, load.other};
  for (int i = 0; i < COUNT_OF(operands); i++)
    if (exists(operands[i]) &&
        !same(lowered_at(l, operands[i], reg), lowered_at(l, operands[i], other_reg)))
      return false;
  return !load.is_volatile;
}

Values emit_load(Lowering *l, Op op, Load load) {
  Emitter *e = l->e;
  Type element = lowered_type(l, pointee_type(type_of(load.pointers)));
  Runs runs = plan_plain_runs(l, op, load.pointers, load.mask);
  AccessForm form = choose_form(e, element, runs.length, load, /*is_store=*/false);
  uint32_t repeated = bases_invert(&runs.layout->registers, repeated_bits(l->alignments, op)) &
                      ~runs.inner_registers;

  Opcode opcode = load.is_volatile ? PTX_LD_ORDERED : PTX_LD;
  Values registers = values_new(l->arena, layout_register_count(runs.layout));
  for (int first = 0, last = 0; first < registers.count; first++) {
    if (first & (runs.inner_registers | repeated)) continue;
    if (first && runs.length == 1 && loads_alike(l, load, first, last)) {
      registers.at[first] = registers.at[last];
      continue;
    }
    last = first;
    Values fill = fill_words(l, &runs, load, first, element, form.word);
    Values words = emit_ptx_if(e, mask_at(l, load.mask, first), opcode, ptx_text(form.modifiers),
                               ptx_outs(fill), ptx_in(lowered_at(l, load.pointers, first)),
                               ptx_in(form.policy));
    Values values = emit_unpack(e, words, element, runs.length);
    for (int i = 0; i < values.count; i++)
      registers.at[run_register(&runs, first, i)] = values.at[i];
  }
  for (int reg = 0; reg < registers.count; reg++) registers.at[reg] = registers.at[reg & ~repeated];
  return registers;
}

void lower_load(Lowering *l, Op op) {
  Load load = {tt_load_ptr(op),   tt_load_mask(op),  tt_load_other(op),
               tt_load_cache(op), tt_load_evict(op), tt_load_is_volatile(op)};
  set_lowered(l, op_result(op, 0), emit_load(l, op, load));
}

void lower_prefetch(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value pointers = ttg_prefetch_ptr(op);
  const Layout *layout = lowered_layout(l, type_of(pointers));
  uint32_t within_run = (uint32_t)(ttg_prefetch_run(op) - 1)
                        << layout_dim_shift(layout, ttg_prefetch_dim(op));
  Value is_owner = emit_is_owner(e, layout);
  for (int reg = 0; reg < layout_register_count(layout); reg++)
    if (!(layout_element(layout, reg, 0) & within_run))
      emit_ptx_if(e, emit_and(e, is_owner, mask_at(l, ttg_prefetch_mask(op), reg)), PTX_PREFETCH,
                  ptx_in(lowered_at(l, pointers, reg)));
}

// Stores

void lower_store(Lowering *l, Op op) {
  Emitter *e = l->e;
  Value pointers = tt_store_ptr(op);
  Value values = tt_store_value(op);
  Runs runs = plan_plain_runs(l, op, pointers, tt_store_mask(op));
  Load hints = {.cache = tt_store_cache(op), .evict = tt_store_evict(op)};
  AccessForm form =
      choose_form(e, lowered_type(l, type_of(values)), runs.length, hints, /*is_store=*/true);
  Value is_writer = emit_is_writer(l, op, runs.layout);

  Ops stores = {0};
  for (int first = 0; first < layout_register_count(runs.layout); first++) {
    if (first & runs.inner_registers) continue;
    Values words = emit_repack(e, run_values(l, &runs, values, first), form.word);
    emit_ptx_if(e, emit_and(e, is_writer, mask_at(l, tt_store_mask(op), first)), PTX_ST,
                ptx_text(form.modifiers), ptx_in(lowered_at(l, pointers, first)), ptx_ins(words),
                ptx_in(form.policy));
    PUSH(l->arena, stores, last_op(e->b.block));
  }
  store_between_rounds(e, stores, (int)registers_for(type_of(values)));
}
