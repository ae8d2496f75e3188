// atom and red. Lanes take their turns in order, and each element of a vector is updated alone.
#include "exec/sim/combine.h"
#include "exec/sim/races.h"
#include "exec/sim/reals.h"

enum { MAX_ATOMIC_BYTES = 16 };

// An f32 sum in global memory flushes subnormals; no other atomic does.
static uint64_t combine_reals(Mode mode, const PtxType *type, uint64_t old, uint64_t operand,
                              bool is_global) {
  bool flush = is_global && type->format == FLOAT_F32;
  uint64_t result = 0;
  for (int i = 0; i < type->elements; i++) {
    double a = read_real(type->format, element_of(type, old, i), flush);
    double b = read_real(type->format, element_of(type, operand, i), flush);
    double value = mode == MODE_ADD ? a + b : mode == MODE_MIN ? real_min(a, b) : real_max(a, b);
    uint64_t bits = write_real(type->format, value);
    result |= (flush ? flush_bits(type->format, bits) : bits) << i * element_bits(type);
  }
  return result;
}

uint64_t sim_reduce(Mode mode, const PtxType *type, uint64_t old, uint64_t operand,
                    bool is_global) {
  if (type->kind == KIND_FLOAT) return combine_reals(mode, type, old, operand, is_global);
  switch (mode) {
  case MODE_EXCH: return operand;
  case MODE_INC: return old >= operand ? 0 : old + 1;
  case MODE_DEC: return old == 0 || old > operand ? operand : old - 1;
  default: return combine_integers(mode, type, old, operand);
  }
}

static uint64_t new_value(const Step *step, unsigned lane, int element, uint64_t old,
                          bool is_global) {
  const PtxType *type = &step->modifiers->types[0];
  Mode mode = step->modifiers->mode;
  uint64_t operand = extend(type, step->in[1 + element][lane]);
  if (mode == MODE_CAS) return old == operand ? step->in[2][lane] : old;
  return sim_reduce(mode, type, old, operand, is_global);
}

// A narrow atomic is a compare-and-swap of the word around it, and the last such word may overhang
// its buffer, which a GPU pads. So a swap may overhang with bytes that it leaves alone; they read
// as zero. Returns how many bytes of the lane's access must be in bounds.
static uint32_t bytes_needed(const Step *step, unsigned lane, uint32_t size) {
  if (step->modifiers->mode != MODE_CAS || size > sizeof(uint32_t)) return size;
  const MemoryView *view = &step->program->worker->memory;
  uint64_t changes = (step->in[1][lane] ^ step->in[2][lane]) & low_mask(8 * (int)size);
  for (uint32_t kept = size; kept > 0 && changes >> 8 * kept == 0; kept--)
    if (memory_access(view, step->in[0][lane], kept, ACCESS_WRITE)) return kept;
  return size;
}

static bool run_atomic(Step *step) {
  const PtxType *type = &step->modifiers->types[0];
  int bytes = type->bits / 8, count = step->modifiers->vector;
  uint32_t size = (uint32_t)(bytes * count);
  Request request = {step->instruction->space, USE_ATOMIC, size, size, NULL};
  bool may_be_waiting = step->instruction->result_count > 0;
  FOR_LANES (lane, step->lanes) {
    uint64_t address = step->in[0][lane], old[MAX_VECTOR] = {0};
    bool is_global = request.space != SPACE_SHARED && space_at(address) == SPACE_GLOBAL;
    request.size = is_global ? bytes_needed(step, lane, size) : size;
    uint8_t *memory = sim_reach(step, &request, lane, address);
    if (!memory || !sim_watch(step, &request, lane, address, memory)) return false;
    uint8_t copy[MAX_ATOMIC_BYTES] = {0}, *at = memcpy(copy, memory, request.size);
    for (int i = 0; i < count; i++, at += bytes) {
      old[i] = load_bits(at, bytes);
      store_bits(at, bytes, new_value(step, lane, i, old[i], is_global));
    }
    may_be_waiting &= memcmp(memory, copy, request.size) == 0;
    memcpy(memory, copy, request.size);
    for (int i = 0; i < MIN(count, step->instruction->result_count); i++)
      step->out[i][lane] = old[i];
  }
  return !may_be_waiting || sim_poll(step);
}

#define ATOMIC(words, operands, sm, ptx)                                                           \
  FORM(words, operands, run_atomic, .since = {sm, ptx}, .traits = FORM_COMMUNICATES)
#define ATOM "atom relaxed|acquire|release|acq_rel? " SCOPES "? "
#define RED "red relaxed|release? " SCOPES "? "
#define IN_GLOBAL "global? L2::cache_hint? "
#define IN_SHARED CLUSTER_SPACE " "
#define ATOM_AND_RED(words, sm, ptx)                                                               \
  ATOMIC(ATOM words, "=v m v h", sm, ptx), ATOMIC(RED words, "m v h", sm, ptx)
#define SCALAR_FORMS(space)                                                                        \
  ATOM_AND_RED(space "and|or|xor b32|b64", 0, 0), ATOM_AND_RED(space "inc|dec u32", 0, 0),         \
      ATOM_AND_RED(space "add u32|s32|u64|f32|f64", 0, 0),                                         \
      ATOM_AND_RED(space "min|max u32|s32|u64|s64", 0, 0),                                         \
      ATOM_AND_RED(space "add noftz f16x2", 60, 62), ATOM_AND_RED(space "add noftz f16", 70, 63),  \
      ATOM_AND_RED(space "add noftz bf16|bf16x2", 90, 78),                                         \
      ATOMIC(ATOM space "exch b32|b64", "=0 m 0 h", 0, 0)

const Form ptx_atomic_forms[] = {
    SCALAR_FORMS(IN_GLOBAL),
    SCALAR_FORMS(IN_SHARED),
    ATOM_AND_RED(IN_GLOBAL "add v2|v4 f32", 90, 81),
    ATOM_AND_RED(IN_GLOBAL "add|min|max noftz v2|v4|v8 f16|bf16", 90, 81),
    ATOM_AND_RED(IN_GLOBAL "add|min|max noftz v2|v4 f16x2|bf16x2", 90, 81),
    ATOMIC(ATOM "global|" CLUSTER_SPACE "? cas b32|b64", "=0 m 0 0", 0, 0),
    ATOMIC(ATOM "global|" CLUSTER_SPACE "? cas b16", "=0 m 0 0", 70, 63),
    {0},
};
