// Runs a few lines of PTX as a kernel. They find declared: p0-p7, h0-h7 (16 bits), r0-r31, d0-d31
// (64 bits) and `smem`; and set: `t` (the thread), `lane`, `warp`, `buffer` (global memory), `mine`
// (the thread's 8 bytes of it) and `slot` (its 4 bytes of shared memory).
//
// Tests of known answers take `--gpu`, to check those answers on real hardware.
#pragma once

#include "exec/cuda/cuda.h"
#include "exec/sim/sim.h"
#include "gpu/target.h"
#include "test/unit/check.h"
#include "utils/text.h"

enum { BUFFER_WORDS = 2048, DEFAULT_SHARED_BYTES = 1024, PRINTED_BYTES = 512 };

// Zero and null stand for the defaults.
typedef struct {
  const char *body;
  const char *header; // declarations before the entry
  const char *target, *version;
  int warps, blocks; // in a block, and in a cluster
  uint32_t programs;
  uint64_t shared, step_limit;
  const void *input; // the buffer's first bytes
  size_t input_size;
  size_t missing_bytes; // cut off the buffer's end
  bool on_gpu;
} TestKernel;

typedef struct {
  bool ran;
  Fault fault;
  uint64_t words[BUFFER_WORDS];
  char printed[PRINTED_BYTES];
} TestResult;

static inline bool wants_gpu(int argc, char **argv) {
  return argc > 1 && strcmp(argv[1], "--gpu") == 0;
}

static inline const char *target_of(const TestKernel *kernel) {
  return kernel->target ? kernel->target : "sm_90";
}

// Without a header, the body starts on line 10.
static inline char *kernel_text(Arena *arena, const TestKernel *kernel) {
  return arena_format(
      arena,
      ".version %s\n.target %s\n.address_size 64\n"
      ".extern .shared .align 16 .b8 smem[]; .file 1 \"kernel.py\" %s\n"
      ".visible .entry test(.param .u64 pointer, .param .u64 scratch, .param .u64 profile) {\n"
      ".reg .pred p<8>; .reg .b16 h<8>; .reg .b32 r<32>, t, lane, warp, slot;\n"
      ".reg .b64 d<32>, buffer, mine; ld.param.u64 buffer, [pointer];\n"
      "mov.u32 t, %%tid.x; mov.u32 lane, %%laneid; shr.u32 warp, t, 5;\n"
      "mad.wide.u32 mine, t, 8, buffer; mov.u32 slot, smem; mad.lo.u32 slot, t, 4, slot;\n"
      "%s\n}\n",
      kernel->version ? kernel->version : "8.7", target_of(kernel),
      kernel->header ? kernel->header : "", kernel->body);
}

static inline bool launch_text(const TestKernel *kernel, const char *ptx, const Launch *launch,
                               Fault *fault) {
  if (kernel->on_gpu) {
    const Target *target = target_parse(target_of(kernel), &(Error){0});
    GpuKind gpu = {target->name, target->capability, target->arch_specific, target->shared_bytes};
    return cuda_run(ptx, &gpu, launch, fault);
  }
  SimModule *module = sim_load(ptx, "test.ptx", fault);
  bool ran = module && sim_run(module, launch, fault);
  sim_free(module);
  return ran;
}

static inline void run_text(const TestKernel *kernel, const char *ptx, TestResult *result) {
  *result = (TestResult){0};
  Memory *memory = memory_create();
  Buffer *buffer =
      memory_add(memory, "buffer", DATA_I8, sizeof result->words - kernel->missing_bytes);
  if (kernel->input) memcpy(buffer->bytes, kernel->input, kernel->input_size);
  Launch launch = {.grid = {kernel->programs ? kernel->programs : 1, 1, 1},
                   .arguments = &(Argument){.kind = PARAMETER_POINTER, .bits = buffer->address},
                   .argument_count = 1,
                   .metadata = {.name = "test",
                                .num_warps = kernel->warps ? kernel->warps : 1,
                                .num_ctas = kernel->blocks ? kernel->blocks : 1,
                                .shared = kernel->shared ? kernel->shared : DEFAULT_SHARED_BYTES},
                   .memory = memory,
                   .step_limit = kernel->step_limit ? kernel->step_limit : DEFAULT_STEP_LIMIT,
                   .output = tmpfile()};
  result->ran = launch_text(kernel, ptx, &launch, &result->fault);
  take_printed(launch.output, result->printed, PRINTED_BYTES);
  memcpy(result->words, buffer->bytes, buffer->size);
  memory_destroy(memory);
}

static inline void run_kernel(const TestKernel *kernel, TestResult *result) {
  Arena arena = {0};
  run_text(kernel, kernel_text(&arena, kernel), result);
  arena_free(&arena);
}

static inline bool check_runs(const TestKernel *kernel, TestResult *result) {
  run_kernel(kernel, result);
  if (CHECK(result->ran)) return true;
  fault_print(&result->fault, stderr);
  fprintf(stderr, "  in: %s\n", kernel->body);
  return false;
}

// The lines as one text, less the one numbered `deleted`.
static inline const char *lines_without(Arena *arena, const char *const *lines, int count,
                                        int deleted) {
  Text text = {.arena = arena};
  for (int i = 0; i < count; i++)
    if (i != deleted) text_format(&text, "%s\n", lines[i]);
  return text.at;
}

// Checks that the kernel stops with this kind of fault, whose message contains `text`.
static inline Fault check_stops(const TestKernel *kernel, FaultKind kind, const char *text) {
  TestResult result;
  run_kernel(kernel, &result);
  if (!CHECK(!result.ran && result.fault.kind == kind && strstr(result.fault.message, text)))
    fprintf(stderr, "  expected \"%s\", got \"%s\"\n  in: %s\n", text, result.fault.message,
            kernel->body);
  return result.fault;
}
