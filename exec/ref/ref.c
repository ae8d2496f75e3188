// Decodes a kernel, and runs it for each program of the grid.
#include "exec/ref/doubt.h"
#include "exec/ref/strands.h"

typedef struct {
  Launch launch; // the caller's, with the scratch memory that the kernel needs
  Op module;
  uint64_t scratch;
  Decoder decoder;
  const Function *entry;
  Tensor **arguments;
  Tracking *tracking; // may be NULL
} Kernel;

// A descriptor's words are the start of its window, whose offsets are zero.
static bool bind_arguments(Arena *arena, Kernel *kernel, Op function, Fault *fault) {
  kernel->launch.metadata = (KernelMetadata){.global_scratch_size = kernel->decoder.scratch_bytes};
  Values parameters = block_arguments(arena, op_body(function, 0));
  launch_fit_words(&kernel->launch, (size_t)parameters.count);
  MachineArguments words;
  if (!launch_machine_arguments(arena, &kernel->launch, &words, fault)) return false;
  size_t given = words.count - SCRATCH_PARAMETER_COUNT;
  size_t taken = 0;
  kernel->scratch = words.at[given];
  kernel->arguments = NEW(arena, Tensor *, parameters.count);
  for (int i = 0; i < parameters.count; i++) {
    Type type = type_of(parameters.at[i]);
    int rank = rank_of(tensordesc_block(type));
    size_t count = is_tensordesc(type) ? (size_t)(window_words(rank) - rank) : 1;
    kernel->arguments[i] = ref_constant(arena, MAX(ref_word_count(type), (int64_t)count));
    if (taken + count <= given)
      memcpy(kernel->arguments[i]->at, words.at + taken, count * sizeof *words.at);
    if (!is_tensordesc(type)) kernel->arguments[i]->at[0] &= low_mask(ref_element_width(type));
    taken += count;
  }
  return taken == given ||
         fault_set(fault, FAULT_INVALID, "%s takes %zu words of arguments, but the launch has %zu",
                   tt_func_sym_name(function), taken, given);
}

typedef struct {
  Interpreter in;
  Tracker tracker;
  const Kernel *kernel;
} State;

static void *create_state(void *data, Worker *worker, Arena *arena) {
  const Kernel *kernel = data;
  State *state = NEW(arena, State, 1);
  state->kernel = kernel;
  state->in = (Interpreter){
      .arena = arena,
      .launch = &kernel->launch,
      .worker = worker,
      .strands = NEW(arena, Strand, 1 + kernel->decoder.partition_count),
      .strand_count = 1 + kernel->decoder.partition_count,
      .active = NEW(arena, bool, kernel->decoder.function_count),
      .shared = ref_shared_memory(arena, kernel->decoder.shared_buffer_count,
                                  exists(op_attr(kernel->module, "ttg.barriers-inserted"))),
      .is_cluster = attr_int_or(op_attr(kernel->module, "ttg.num-ctas"), 1) > 1,
      .scratch = kernel->scratch,
      .tracker = kernel->tracking ? &state->tracker : NULL,
  };
  for (int i = 0; i < state->in.strand_count; i++)
    state->in.strands[i].values = NEW(arena, Tensor *, kernel->decoder.slot_count + 1);
  state->tracker.tracking = kernel->tracking;
  return state;
}

static bool run_program(void *data, Worker *worker) {
  (void)worker;
  State *state = data;
  Interpreter *in = &state->in;
  const Function *entry = state->kernel->entry;
  Slots parameters = entry->body.at[0].arguments;
  ref_reset_strands(in);
  for (int i = 0; i < parameters.count; i++)
    set_slot(in, parameters.at[i], state->kernel->arguments[i]);
  in->steps_left = in->launch->step_limit;
  in->active[entry->index] = true;
  in->has_unfinished_products = false;
  ref_reset_shared_memory(in->shared);
  if (in->tracker) ref_track_program_start(in);
  bool ran = ref_run_body(in, &entry->body) != NULL;
  if (in->tracker) ref_track_program_end(in);
  if (!ran || ref_check_stores_awaited(in)) return ran;
  ref_locate_fault(&in->worker->fault, in->step->op);
  return false;
}

static bool run_kernel(Op function, const Launch *launch, const ForeignCode *foreign,
                       Tracking *tracking, Fault *fault) {
  Arena arena = {0};
  Map empty = {.arena = &arena};
  *fault = (Fault){0};
  Kernel kernel = {.launch = *launch, .module = op_parent(function), .tracking = tracking};
  kernel.launch.memory = memory_create_over(launch->memory);
  kernel.decoder =
      (Decoder){&arena, foreign, fault, empty, empty, empty, .tracks = tracking != NULL};
  kernel.entry = ref_function(&kernel.decoder, function);
  bool ran =
      ref_decode_pending(&kernel.decoder) && bind_arguments(&arena, &kernel, function, fault);
  Executor executor = {.kernel = &kernel,
                       .communicates = kernel.decoder.communicates,
                       .create_state = create_state,
                       .run_program = run_program};
  ran = ran && run_programs(&kernel.launch, &executor, fault);
  memory_destroy(kernel.launch.memory);
  arena_free(&arena);
  return ran;
}

bool ref_run(Op kernel, const Launch *launch, const ForeignCode *foreign, Fault *fault) {
  return run_kernel(kernel, launch, foreign, NULL, fault);
}

bool ref_run_tracking(Op kernel, const Launch *launch, const ForeignCode *foreign,
                      Tracking *tracking, Fault *fault) {
  Launch on_one_thread = *launch;
  on_one_thread.threads = 1;
  return run_kernel(kernel, &on_one_thread, foreign, tracking, fault);
}
