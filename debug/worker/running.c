// The trials that run a module or its PTX, and hold the result to the answer.
#include "debug/worker/work.h"
#include "exec/cuda/cuda.h"
#include "exec/sim/sim.h"
#include "ir/attrs.h"
#include "utils/bits.h"

// TUNING: a kernel that takes this many times the input's steps is taken never to end. They are
// margins and not measurements; one step of ref may be a thousand multiplications.
enum { REF_STEP_FACTOR = 64, SIM_STEP_FACTOR = 4096, SPARE_STEPS = 1 << 20 };

static uint64_t bounds_of(const Signature *signature) {
  uint64_t bounds = 0;
  for (int i = 0; i < MIN(signature->count, MAX_BOUNDS); i++)
    bounds |= (uint64_t)(signature->at[i].role == ROLE_BOUND) << i;
  return bounds;
}

void describe_answer(const Work *work, const Answer *answer) {
  Outcome *outcome = work->outcome;
  outcome->bounds = bounds_of(&answer->signature);
  outcome->judgement.fault = answer->fault;
  if (answer->fault.kind != FAULT_NONE) return;
  outcome->steps = tracking_steps(answer->tracking);
  const uint32_t *grid = answer->launch.grid;
  outcome->is_users_launch = grid[0] && grid[1] && grid[2] && gives_arguments(&answer->request) &&
                             !answer->inputs.is_path_guessed;
  outcome->text = launch_flags(work->arena, &answer->launch, &answer->signature);
  answer_compare(answer, answer->launch.memory, &outcome->judgement);
}

static uint64_t step_limit(const Answer *answer, uint64_t factor) {
  return MIN(tracking_steps(answer->tracking) * factor + SPARE_STEPS, DEFAULT_STEP_LIMIT * factor);
}

static bool run_in_ref(const Work *work, const Answer *answer, Op module, Launch *launch) {
  Fault *fault = &work->outcome->judgement.fault;
  Op kernel = ref_find_kernel(module);
  if (!exists(kernel))
    return fault_set(fault, FAULT_UNSUPPORTED, "ref runs only modules with a public tt.func");
  if (work->trial->strictness.has_fences)
    op_set_attr(module, "ttg.barriers-inserted", attr_unit(op_context(module)));
  launch->step_limit = step_limit(answer, REF_STEP_FACTOR);
  // A pass may compute a hinted value for a trip that never comes, and then not use it.
  launch->ignores_hints = true;
  if (!work->trial->strictness.keeps_order) return ref_run(kernel, launch, &answer->foreign, fault);
  Tracking *tracking = tracking_create(work->arena, false);
  return ref_run_tracking(kernel, launch, &answer->foreign, tracking, fault) &&
         answer_check_order(answer, launch->memory, tracking, fault);
}

// False, with a reason, if the launch cannot be made to fit the PTX.
static bool fit_launch(const Work *work, Launch *launch, GpuKind *gpu) {
  KernelMetadata *metadata = &launch->metadata;
  Fault *fault = &work->outcome->judgement.fault;
  PtxHeader header;
  Error error;
  bool is_read = parse_metadata(work->arena, "the metadata", work->trial->metadata, metadata,
                                &(int){0}, &error) &&
                 read_ptx_header(work->arena, work->trial->text, metadata, 0, &header, &error);
  const Target *target = is_read ? target_parse(header.target, &error) : NULL;
  if (!target) return fault_set(fault, FAULT_UNSUPPORTED, "%s", error.message);
  metadata->name = header.signature.kernel;
  metadata->is_tritons = work->trial->is_foreign;
  launch_fit_words(launch, (size_t)header.signature.count - SCRATCH_PARAMETER_COUNT);
  *gpu = gpu_of(target);
  if (launch_fits_gpu(launch, gpu, 0, fault)) return true;
  fault->kind = FAULT_UNSUPPORTED;
  return false;
}

static bool run_ptx(const Work *work, const Answer *answer, Launch *launch) {
  const Trial *trial = work->trial;
  Fault *fault = &work->outcome->judgement.fault;
  GpuKind gpu;
  if (!fit_launch(work, launch, &gpu)) return false;
  launch->step_limit = step_limit(answer, SIM_STEP_FACTOR);
  // A kernel's own races, as where generated inputs make rows overlap, are no pass's fault.
  launch->ignores_global_races = !trial->strictness.keeps_order;
  if (trial->device == DEVICE_CUDA) {
    work->outcome->is_spent = !cuda_run(trial->text, &gpu, launch, fault);
    return !work->outcome->is_spent;
  }
  SimModule *module = sim_load(trial->text, trial->ptx_name, fault);
  bool ran = module && sim_run(module, launch, fault);
  sim_free(module);
  return ran;
}

static void judge_fault(Judgement *judgement) {
  FaultKind kind = judgement->fault.kind;
  if (kind == FAULT_STEP_LIMIT) judgement_set(judgement, VERDICT_HANG, "the kernel no longer ends");
  else judgement->verdict = kind == FAULT_UNSUPPORTED ? VERDICT_SKIPPED : VERDICT_SANITIZER;
}

void run_and_compare(const Work *work, const Answer *answer) {
  Judgement *judgement = &work->outcome->judgement;
  bool is_ir = work->trial->device == DEVICE_REF;
  Compilation *compilation = is_ir ? open_module(work, work->trial->text) : NULL;
  if (is_ir && !compilation) return;
  Launch launch;
  bool ran = answer_new_launch(work->arena, answer, &launch, &judgement->fault);
  launch.fence_rule = work->trial->strictness.fence_rule;
  launch.awaits_copies = work->trial->strictness.awaits_copies;
  ran = ran && (is_ir ? run_in_ref(work, answer, compilation_module(compilation), &launch)
                      : run_ptx(work, answer, &launch));
  if (ran) answer_compare(answer, launch.memory, judgement);
  else judge_fault(judgement);
  memory_destroy(launch.memory);
  compilation_close(compilation);
}
