#include "debug/run.h"

#include "debug/foreign.h"
#include "dialects/reader/reader.h"
#include "exec/cuda/cuda.h"
#include "exec/sim/sim.h"
#include "utils/platform.h"

static bool complain_of_input(Run *run) {
  return fail(&run->error, "%s: %s", run->request->input, run->error.message);
}

static PassSettings counts_of_launch(const Run *run) {
  const LaunchFile *file = run->request->inputs.file;
  return file ? (PassSettings){NULL, file->num_warps, file->num_stages, file->num_ctas}
              : (PassSettings){0};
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
  if (!metadata->num_warps) metadata->num_warps = counts_of_launch(run).num_warps;
  if (!metadata->num_warps) metadata->num_warps = DEFAULT_NUM_WARPS;
  return true;
}

// Triton's cache keeps NAME.json beside NAME.ptx.
static const char *find_metadata(const Run *run) {
  if (run->request->metadata) return run->request->metadata;
  const char *input = run->request->input;
  const char *path =
      arena_format(run->arena, "%.*s.json", (int)(strrchr(input, '.') - input), input);
  const LaunchFile *launch = run->request->inputs.file;
  return path_is_file(path) && (!launch || strcmp(path, launch->path) != 0) ? path : NULL;
}

static bool open_ptx(Run *run) {
  FileData text;
  int scratch_parameters = SCRATCH_PARAMETER_COUNT;
  const char *metadata = run->metadata_path = find_metadata(run);
  if (!read_file(run->arena, run->request->input, &text, &run->error) ||
      (metadata && !read_metadata(run->arena, metadata, &run->launch.metadata, &scratch_parameters,
                                  &run->error)))
    return false;
  text = decode_text(run->arena, text.at, text.size);
  if (!metadata && strstr(text.at, ".extern .shared")) {
    error_set(&run->error, "the PTX does not say how much shared memory it needs; give --metadata");
    return complain_of_input(run);
  }
  run->ptx = text.at;
  PtxHeader header;
  if (!read_header(run, scratch_parameters, &header)) return false;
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
    return false;
  return read_header(run, scratch_parameters, header);
}

// The signature is taken first, while the kernel still has its own parameters.
static bool open_ir(Run *run) {
  run->compilation = compilation_open(run->request->input, &run->request->options);
  if (!run->compilation) return false;
  PassSettings counts = counts_of_launch(run);
  compilation_suggest(run->compilation, &counts);
  // From TTIR on, every fence and wait is ours to place.
  if (module_stage(compilation_module(run->compilation)) == STAGE_TTIR) {
    run->launch.fence_rule = FENCES_OF_THE_ISA;
    run->launch.awaits_copies = true;
  }
  Op kernel = ref_find_kernel(compilation_module(run->compilation));
  if (exists(kernel)) return ref_signature(run->arena, kernel, &run->signature, &run->fault);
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
  if (run->request->options.settings.target) {
    // A pass may compute a hinted value for a trip that never comes.
    run->launch.ignores_hints = module_stage(compilation_module(run->compilation)) == STAGE_TTIR;
    if (!compilation_advance(run->compilation, STAGE_TTGIR)) return false;
  }
  ForeignCode foreign = foreign_code_create(run->arena, &run->request->options);
  Op kernel = ref_find_kernel(compilation_module(run->compilation));
  bool ran = ref_run(kernel, &run->launch, &foreign, &run->fault);
  foreign_code_destroy(&foreign);
  return ran;
}

static bool run_in_sim(Run *run, const Launch *launch) {
  const char *input = run->request->input;
  const char *name = run->compilation ? arena_format(run->arena, "<PTX of %s>", input) : input;
  SimModule *module = sim_load(run->ptx, name, &run->fault);
  bool ran = module && sim_run(module, launch, &run->fault);
  if (module) sim_free(module);
  return ran;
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

bool run_on_device(Run *run) {
  if (run->request->device == DEVICE_REF) return run_in_ref(run);
  PtxHeader header;
  if (!run->ptx && !compile_to_ptx(run, &header)) return false;
  GpuKind gpu = gpu_of(run->target);
  if (!launch_fits_gpu(&run->launch, &gpu, 0, &run->fault)) return false;
  if (run->request->device == DEVICE_SIM) return run_in_sim(run, &run->launch);
  if (!cuda_available(&run->fault)) return false;
  return size_generated_buffers(run) && cuda_run(run->ptx, &gpu, &run->launch, &run->fault);
}

// The whole

bool run_open(Arena *arena, const RunRequest *request, Run *run) {
  *run = (Run){arena, request};
  run->launch = (Launch){.memory = memory_create(),
                         .step_limit = (uint64_t)request->max_steps,
                         .threads = request->threads,
                         .fence_rule = request->is_strict ? FENCES_OF_THE_ISA : FENCES_AFTER_STORES,
                         .output = request->output};
  if (!(request->input_is_ptx ? open_ptx(run) : open_ir(run))) return false;
  return bind_inputs(arena, &request->inputs, &run->signature, &run->launch, &run->inputs,
                     &run->error);
}

void run_protect_inputs(const Run *run, Outputs *outputs) {
  outputs_protect(outputs, run->request->input);
  outputs_protect(outputs, run->metadata_path);
  protect_request(&run->request->inputs, outputs);
  compile_protect_inputs(&run->request->options, outputs);
}

void run_close(Run *run) {
  memory_destroy(run->launch.memory);
  compilation_close(run->compilation);
}
