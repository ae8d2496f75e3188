// tt-run: reads a kernel, gives it inputs, takes it to the stage that the device runs, runs it, and
// reports on its buffers. A function here that fails has printed why.
#include "debug/foreign.h"
#include "exec/cuda/cuda.h"
#include "exec/launch/inputs.h"
#include "exec/sim/sim.h"
#include "tools/tools.h"
#include "tools/tt-run/request.h"
#include "utils/platform.h"

typedef struct {
  Arena *arena;
  const RunRequest *request;
  LaunchFile file;
  Compilation *compilation; // NULL for PTX
  const char *ptx;
  const Target *target;
  Signature signature;
  Launch launch;
  Inputs inputs;
  Error error;
  Fault fault;
} Run;

static bool complain(const Run *run) {
  fprintf(stderr, "%s: error: %s\n", RUN_TOOL, run->error.message);
  return false;
}

static bool complain_of_input(Run *run) {
  error_set(&run->error, "%s: %s", run->request->input, run->error.message);
  return complain(run);
}

static bool report_fault(const Run *run) {
  fflush(stdout);
  if (!run->fault.source.file[0] && !run->fault.code.file[0]) fprintf(stderr, "%s: ", RUN_TOOL);
  fault_print(&run->fault, stderr);
  return false;
}

// The kernel

// Reads what the PTX says of itself, and holds the metadata to that.
static bool read_header(Run *run, int scratch_parameters, PtxHeader *header) {
  KernelMetadata *metadata = &run->launch.metadata;
  if (!read_ptx_header(run->arena, run->ptx, metadata, scratch_parameters, header, &run->error))
    return complain_of_input(run);
  run->target = target_parse(header->target, &run->error);
  if (!run->target) return complain_of_input(run);
  metadata->name = header->signature.kernel;
  if (!metadata->num_warps) metadata->num_warps = header->threads / WARP_SIZE;
  if (!metadata->num_warps) metadata->num_warps = run->request->options.settings.num_warps;
  if (!metadata->num_warps) metadata->num_warps = run->file.num_warps;
  if (!metadata->num_warps) metadata->num_warps = DEFAULT_NUM_WARPS;
  return true;
}

// Triton's cache keeps NAME.json beside NAME.ptx.
static const char *find_metadata(const Run *run) {
  if (run->request->metadata_file) return run->request->metadata_file;
  const char *input = run->request->input;
  const char *path =
      arena_format(run->arena, "%.*s.json", (int)(strrchr(input, '.') - input), input);
  const char *launch = run->request->given.launch_path;
  return path_is_file(path) && (!launch || strcmp(path, launch) != 0) ? path : NULL;
}

static bool open_ptx(Run *run) {
  FileData text;
  int scratch_parameters = SCRATCH_PARAMETER_COUNT;
  const char *metadata = find_metadata(run);
  if (!read_file(run->arena, run->request->input, &text, &run->error) ||
      (metadata && !read_metadata(run->arena, metadata, &run->launch.metadata, &scratch_parameters,
                                  &run->error)))
    return complain(run);
  if (!metadata && strstr(text.at, ".extern .shared")) {
    error_set(&run->error, "the PTX does not say how much shared memory it needs; give --metadata");
    return complain_of_input(run);
  }
  run->ptx = text.at;
  PtxHeader header;
  if (!read_header(run, scratch_parameters, &header)) return false;
  const char *wanted = run->request->options.settings.target;
  if (wanted && target_parse(wanted, &run->error) != run->target)
    fprintf(stderr, "%s: warning: the PTX is for %s, so --target is ignored\n", RUN_TOOL,
            run->target->name);
  run->signature = header.signature;
  return true;
}

static bool compile_to_ptx(Run *run, PtxHeader *header) {
  run->ptx = compilation_ptx(run->compilation);
  const char *metadata = run->ptx ? compilation_metadata(run->compilation) : NULL;
  int scratch_parameters;
  if (!metadata) return false;
  if (!parse_metadata(run->arena, "metadata", metadata, &run->launch.metadata, &scratch_parameters,
                      &run->error))
    return complain(run);
  return read_header(run, scratch_parameters, header);
}

// The signature is taken first, while the kernel still has its own parameters.
static bool open_ir(Run *run) {
  run->compilation = compilation_open(run->request->input, &run->request->options);
  if (!run->compilation) return false;
  PassSettings counts = {.num_warps = run->file.num_warps,
                         .num_stages = run->file.num_stages,
                         .num_ctas = run->file.num_ctas};
  compilation_suggest(run->compilation, &counts);
  Op kernel = ref_find_kernel(compilation_module(run->compilation));
  if (exists(kernel))
    return ref_signature(run->arena, kernel, &run->signature, &run->fault) || report_fault(run);
  if (run->request->device == DEVICE_REF) {
    bool is_empty = !exists(first_op(op_body(compilation_module(run->compilation), 0)));
    error_set(&run->error, "there is no public tt.func%s",
              is_empty ? "" : "; the LLVM dialect needs --device sim");
    return complain_of_input(run);
  }
  PtxHeader header;
  if (!compile_to_ptx(run, &header)) return false;
  run->signature = header.signature;
  return true;
}

// Devices

static bool run_in_ref(Run *run) {
  if (run->request->options.settings.target && !compilation_advance(run->compilation, STAGE_TTGIR))
    return false;
  ForeignCode foreign = foreign_code_create(run->arena, &run->request->options);
  Op kernel = ref_find_kernel(compilation_module(run->compilation));
  bool ran = ref_run(kernel, &run->launch, &foreign, &run->fault);
  foreign_code_destroy(&foreign);
  return ran || report_fault(run);
}

static bool run_in_sim(Run *run, const Launch *launch) {
  const char *input = run->request->input;
  const char *name = run->compilation ? arena_format(run->arena, "<PTX of %s>", input) : input;
  SimModule *module = sim_load(run->ptx, name, &run->fault);
  bool ran = module && sim_run(module, launch, &run->fault);
  if (module) sim_free(module);
  return ran || report_fault(run);
}

// A GPU's buffers cannot grow, so a run in the simulator first finds how large they get.
static bool size_generated_buffers(Run *run) {
  bool any = false;
  FOR_EACH (input, run->inputs.buffers) any |= !input->path;
  if (!any) return true;
  Launch trial = run->launch;
  trial.output = NULL;
  trial.memory = memory_create_over(run->launch.memory);
  bool ran = run_in_sim(run, &trial);
  memory_destroy(trial.memory);
  restore_inputs(&run->inputs);
  return ran;
}

static bool run_on_device(Run *run) {
  if (run->request->device == DEVICE_REF) return run_in_ref(run);
  PtxHeader header;
  if (!run->ptx && !compile_to_ptx(run, &header)) return false;
  GpuKind gpu = gpu_of(run->target);
  if (!launch_fits_gpu(&run->launch, &gpu, 0, &run->fault)) return report_fault(run);
  if (run->request->device == DEVICE_SIM) return run_in_sim(run, &run->launch);
  if (!cuda_available(&run->fault)) return report_fault(run);
  return size_generated_buffers(run) &&
         (cuda_run(run->ptx, &gpu, &run->launch, &run->fault) || report_fault(run));
}

// The launch

static bool open_launch_file(Run *run) {
  const char *path = run->request->given.launch_path;
  return !path || read_launch_file(run->arena, path, &run->file, &run->error) || complain(run);
}

static bool make_inputs(Run *run) {
  const RunRequest *request = run->request;
  InputRequest wanted = request->inputs;
  if (request->given.launch_path) wanted.file = &run->file;
  if (!bind_inputs(run->arena, &wanted, &run->signature, &run->launch, &run->inputs, &run->error) ||
      (request->out && !check_output_directory(&run->inputs, request->out, &run->error)))
    return complain(run);
  FOR_EACH (warning, run->inputs.warnings) fprintf(stderr, "%s: warning: %s\n", RUN_TOOL, *warning);
  if (!request->given.launch_path && !request->out)
    printf("running %s with %s\n", run->signature.kernel,
           launch_flags(run->arena, &run->launch, &run->signature));
  return true;
}

static bool serve(Run *run) {
  const RunRequest *request = run->request;
  if (!open_launch_file(run) || !(request->input_is_ptx ? open_ptx(run) : open_ir(run)) ||
      !make_inputs(run) || !run_on_device(run))
    return false;
  if (request->out) return write_outputs(&run->inputs, request->out, &run->error) || complain(run);
  print_summary(&run->inputs, stdout);
  return true;
}

int tt_run_main(int argc, char **argv) {
  Arena arena = {0};
  RunRequest request;
  int status = STATUS_OK;
  if (parse_run_request(&arena, argc, argv, &request, &status)) {
    Run run = {.arena = &arena, .request = &request};
    run.launch = (Launch){.memory = memory_create(),
                          .step_limit = (uint64_t)request.max_steps,
                          .threads = request.threads,
                          .output = stdout};
    status = serve(&run) ? STATUS_OK : STATUS_FAILED;
    memory_destroy(run.launch.memory);
    compilation_close(run.compilation);
  }
  arena_free(&arena);
  return status;
}
