// wgmma. Each of the four warps computes its own 16 rows at once. Until it waits for the group, it
// borrows the shared memory that it read and has a claim on its registers.
#include "exec/sim/fragments.h"
#include "exec/sim/queue.h"
#include "exec/sim/stored_matrix.h"

enum { WARPS = 4, ROWS = WARPGROUP_M / WARPS, MAX_N = 256, MAX_K = 32, A_REGISTERS = 4 };

// Reads the warp's rows of A, or all of B, into a row-major matrix.
static bool read_stored(Step *step, Matrix which, uint64_t descriptor, bool transposed,
                        double *cells) {
  const Modifiers *modifiers = step->modifiers;
  const PtxType *type = &modifiers->types[which];
  StoredMatrix matrix = stored_matrix(descriptor, transposed);
  Packing packing = {
      .type = type, .per_chunk = CHUNK_BYTES * 8 / type->bits, .depth = modifiers->k};
  if (which == MATRIX_B)
    return read_columns(step, &matrix, packing, modifiers->n, modifiers->n, cells);
  return read_rows(step, &matrix, packing, warp_in_block(step->warp) % WARPS * ROWS, ROWS, cells);
}

// What follows A among the sources. Some types lack the transposes, and integers the scales too.
typedef struct {
  uint64_t b;
  bool accumulates, negates, a_transposed, b_transposed;
} Controls;

static Controls read_controls(const Step *step, bool a_in_registers) {
  int next = a_in_registers ? A_REGISTERS : 1, count = step->instruction->source_count;
  Controls controls = {.b = step->in[next][0], .accumulates = step->in[next + 1][0] & 1};
  if (next + 2 < count) controls.negates = step->in[next + 2][0] != step->in[next + 3][0];
  if (next + 4 < count) controls.b_transposed = step->in[count - 1][0];
  if (next + 5 < count) controls.a_transposed = step->in[count - 2][0];
  return controls;
}

static bool may_multiply(Step *step, int descriptors_end) {
  if (!has_whole_warp(step)) return false;
  if (warp_in_block(step->warp) / WARPS >= step->program->grid->warp_count / WARPS)
    return fault_set(fault_of(step), FAULT_INVALID, "wgmma needs a group of four warps");
  if (!step->warp->has_fenced_registers)
    return fault_set(fault_of(step), FAULT_ASYNC, "no wgmma.fence comes before the first wgmma");
  for (int i = descriptors_end == 2 ? 0 : A_REGISTERS; i < descriptors_end; i++)
    FOR_LANES (lane, step->lanes)
      if (step->in[i][lane] != step->in[i][0])
        return fault_set(fault_of(step), FAULT_INVALID,
                         "threads %d and %d give wgmma different descriptors", thread_of(step, 0),
                         thread_of(step, lane));
  return true;
}

static void claim(Step *step, const Operand *operands, int count, bool is_result) {
  Warp *warp = step->warp;
  Claim claim = {warp->queues[QUEUE_MULTIPLIES].committed[0] + 1,
                 (int)(step->instruction - module_of(step)->code.at), is_result};
  for (int i = 0; i < count; i++)
    if (operands[i].kind == OPERAND_REGISTER) warp->claims[operands[i].index] = claim;
}

static bool multiply(Step *step, bool a_in_registers) {
  const Modifiers *modifiers = step->modifiers;
  const Instruction *instruction = step->instruction;
  if (!may_multiply(step, a_in_registers ? A_REGISTERS + 1 : 2)) return false;
  Controls controls = read_controls(step, a_in_registers);
  double a[ROWS * MAX_K] = {0}, b[MAX_K * MAX_N], sums[ROWS * MAX_N];
  if (a_in_registers) fragment_gather(modifiers, MATRIX_A, step->in, ALL_LANES, a);
  else if (!read_stored(step, MATRIX_A, step->in[0][0], controls.a_transposed, a)) return false;
  if (!read_stored(step, MATRIX_B, controls.b, controls.b_transposed, b)) return false;
  if (controls.negates)
    for (int i = 0; i < COUNT_OF(a); i++) a[i] = -a[i];
  if (controls.accumulates)
    fragment_gather(modifiers, MATRIX_D, (const uint64_t *const *)step->out, ALL_LANES, sums);
  else memset(sums, 0, sizeof(double) * ROWS * (size_t)modifiers->n);
  multiply_matrices(modifiers, ROWS, a, b, sums);
  fragment_scatter(step, ALL_LANES, sums);
  claim(step, instruction->sources, a_in_registers ? A_REGISTERS : 0, false);
  claim(step, instruction->results, instruction->result_count, true);
  return true;
}

static bool run_from_shared(Step *step) { return multiply(step, false); }
static bool run_from_registers(Step *step) { return multiply(step, true); }
static bool run_commit(Step *step) { return queue_commit(step, QUEUE_MULTIPLIES); }

static bool run_fence(Step *step) {
  step->warp->has_fenced_registers = true;
  return true;
}

static bool run_wait(Step *step) {
  Warp *warp = step->warp;
  uint32_t pending = (uint32_t)step->in[0][0], groups = warp->queues[QUEUE_MULTIPLIES].committed[0];
  if (groups > pending)
    warp->finished_multiplies = MAX(warp->finished_multiplies, groups - pending);
  return queue_wait(step, QUEUE_MULTIPLIES, pending);
}

// Null unless a wgmma in flight has the operand's register.
static const Claim *claim_on(const Warp *warp, const Operand *operand) {
  if (operand->kind != OPERAND_REGISTER || operand->index == SINK_ROW) return NULL;
  const Claim *claim = &warp->claims[operand->index];
  return claim->group > warp->finished_multiplies ? claim : NULL;
}

static bool report_claim(Step *step, const Claim *claim, const char *verb) {
  const SimModule *module = module_of(step);
  return fault_set(fault_of(step), FAULT_ASYNC,
                   "%s by warp %d %s %s register that a wgmma (%s) still owns; a wait is missing",
                   step->instruction->reading->mnemonic, warp_in_block(step->warp), verb,
                   claim->is_result ? "an accumulator" : "an operand",
                   ptx_place_text(module, &module->code.at[claim->instruction]).at);
}

// A move of an accumulator vanishes when registers are allocated, so it only passes the claim on.
// One wgmma may go on with another's accumulators.
bool sim_check_claims(Step *step) {
  const Instruction *instruction = step->instruction;
  unsigned traits = instruction->reading->form->traits;
  Warp *warp = step->warp;
  const Claim *moved = NULL;
  for (int i = 0; i < instruction->source_count; i++) {
    const Claim *claim = claim_on(warp, &instruction->sources[i]);
    if (!claim || !claim->is_result) continue;
    if (!(traits & FORM_MOVES)) return report_claim(step, claim, "reads");
    moved = claim;
  }
  for (int i = 0; i < instruction->result_count; i++) {
    const Claim *claim = claim_on(warp, &instruction->results[i]);
    if (moved) warp->claims[instruction->results[i].index] = *moved;
    else if (claim && !(claim->is_result && (traits & FORM_SM_90A)))
      return report_claim(step, claim, "overwrites");
  }
  return true;
}

#define N4(k, a, b, c, d) "m64n" #a k "|m64n" #b k "|m64n" #c k "|m64n" #d k
#define INTEGER_SHAPES(k)                                                                          \
  N4(k, 8, 24, 16, 32)                                                                             \
  "|" N4(k, 48, 64, 80, 96) "|" N4(k, 112, 128, 144, 160) "|" N4(k, 176, 192, 208,                 \
                                                                 224) "|m64n240" k "|m64n256" k
#define SHAPES(k)                                                                                  \
  INTEGER_SHAPES(k)                                                                                \
  "|" N4(k, 40, 56, 72, 88) "|" N4(k, 104, 120, 136, 152) "|" N4(k, 168, 184, 200,                 \
                                                                 216) "|m64n232" k "|m64n248" k

#define HOPPER(words, operands, run, ptx, more_traits)                                             \
  FORM("wgmma " words, operands, run, .since = {90, ptx},                                          \
       .traits = FORM_SM_90A | FORM_WHOLE_WARP | (more_traits))
#define MULTIPLY(words, shared_controls, register_controls, ptx)                                   \
  HOPPER("mma_async sync aligned " words, "=D q q p" shared_controls, run_from_shared, ptx,        \
         FORM_ASYNC_PROXY),                                                                        \
      HOPPER("mma_async sync aligned " words, "=D A q p" register_controls, run_from_registers,    \
             ptx, FORM_ASYNC_PROXY)
#define SCALES " i=1,-1 i=1,-1"
#define TRANSPOSE " i=0,1"

const Form ptx_warpgroup_forms[] = {
    MULTIPLY(SHAPES("k16") " f16|f32 f16 f16", SCALES TRANSPOSE TRANSPOSE, SCALES TRANSPOSE, 80),
    MULTIPLY(SHAPES("k16") " f32 bf16 bf16", SCALES TRANSPOSE TRANSPOSE, SCALES TRANSPOSE, 80),
    MULTIPLY(SHAPES("k8") " f32 tf32 tf32", SCALES, SCALES, 80),
    MULTIPLY(SHAPES("k32") " f16|f32 e4m3|e5m2 e4m3|e5m2", SCALES, SCALES, 80),
    MULTIPLY(INTEGER_SHAPES("k32") " satfinite? s32 s8 s8", "", "", 80),
    MULTIPLY(INTEGER_SHAPES("k32") " satfinite? s32 u8 u8", "", "", 80),
    MULTIPLY(INTEGER_SHAPES("k32") " satfinite? s32 s8|u8 s8|u8", "", "", 84),
    HOPPER("fence sync aligned", "", run_fence, 80, 0),
    HOPPER("commit_group sync aligned", "", run_commit, 80, 0),
    HOPPER("wait_group sync aligned", "i", run_wait, 80, 0),
    {0},
};
