#include "analysis/runs.h"

#include "analysis/fact_rules.h"
#include "dialects/hints.h"
#include "gpu/shared_access.h"
#include "utils/bits.h"

// 0 if there is none.
static uint32_t bit_with_stride(const Facts *facts, uint32_t among, int64_t stride) {
  for (int bit = 0; bit < facts->index_bits; bit++)
    if ((facts->known & among) >> bit & 1 && facts->stride[bit] == stride) return 1U << bit;
  return 0;
}

static uint32_t unchanged_by(const Alignments *alignments, Value value) {
  return is_tensor(type_of(value)) ? value_constant_bits(alignments, value) : UINT32_MAX;
}

Bases longest_run(const Alignments *alignments, Value pointers, Value mask) {
  Facts addresses = value_facts(alignments, pointers);
  uint32_t masked_alike = unchanged_by(alignments, mask);
  Bases run = {0};
  for (int64_t bytes = unit_step(type_of(pointers)); bytes < MAX_VECTOR_BYTES; bytes *= 2) {
    uint32_t bit = bit_with_stride(&addresses, masked_alike, bytes);
    if (!bit || facts_zeros(&addresses, bases_mask(&run) | bit) <= floor_log2((uint64_t)bytes))
      break;
    bases_push(&run, bit);
  }
  return run;
}

Bases access_run(const Alignments *alignments, Op access, Value pointers, Value mask) {
  Bases proved = longest_run(alignments, pointers, mask), promised = {0};
  Attr bits = op_attr(access, RUN_ATTRIBUTE);
  for (int i = 0; i < attr_length(bits); i++) bases_push(&promised, 1U << attr_int_item(bits, i));
  return promised.count > proved.count ? promised : proved;
}

void promise_run(const Alignments *alignments, Op load) {
  Bases run = access_run(alignments, load, tt_load_ptr(load), tt_load_mask(load));
  int32_t bits[MAX_BASES];
  for (int i = 0; i < run.count; i++) bits[i] = floor_log2(run.at[i]);
  if (run.count)
    op_set_attr(load, RUN_ATTRIBUTE, attr_i32_array(op_context(load), bits, run.count));
}

Bases run_in_layout(const Bases *run, const Layout *layout) {
  int held = 0;
  while (held < run->count && run->at[held] & bases_mask(&layout->registers)) held++;
  return bases_slice(run, 0, held);
}

uint32_t repeated_bits(const Alignments *alignments, Op load) {
  bool is_volatile = op_kind(load) == OP_TT_LOAD ? tt_load_is_volatile(load)
                                                 : ttg_async_copy_global_to_local_is_volatile(load);
  uint32_t bits = is_volatile ? 0 : UINT32_MAX;
  for (int i = 0; i < operand_count(load); i++)
    bits &= unchanged_by(alignments, op_operand(load, i));
  return bits;
}
