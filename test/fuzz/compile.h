// Takes a module as far as it goes: through the interpreter, and then through the compiler.
#pragma once

#include "compiler/compile.h"
#include "exec/ref/ref.h"
#include "test/fuzz/fuzzer.h"
#include "utils/bits.h"
#include "utils/platform.h"

#include <stdlib.h>

static inline void interpret_briefly(Arena *arena, Op module) {
  Op kernel = ref_find_kernel(module);
  Signature signature;
  Launch launch = {0};
  Fault fault = {0};
  if (exists(kernel) && ref_signature(arena, kernel, &signature, &fault) &&
      launch_briefly(arena, &signature, &launch))
    ref_run(kernel, &launch, NULL, &fault);
  memory_destroy(launch.memory);
}

// An instruction that LLVM cannot select should have been refused earlier, so it is a finding.
static inline void stop_if_llvm_gave_up(const TtDiagnostic *diagnostic, void *unused) {
  (void)unused;
  fputs(diagnostic->text, stderr);
  if (diagnostic->kind == TT_KIND_BACKEND && strstr(diagnostic->message, "lack an instruction"))
    abort();
}

// The text picks the options, so that an input alone reproduces a failure. They are printed.
static inline void run_and_compile(Arena *arena, const char *text) {
  static const char *const TARGETS[] = {"sm_61", "sm_70", "sm_75", "sm_80", "sm_89", "sm_90a"};
  uint64_t hash = 0;
  for (const char *c = text; *c; c++) hash = hash_combine(hash, (unsigned char)*c);
  CompileOptions options = {.settings.target = TARGETS[hash % COUNT_OF(TARGETS)],
                            .no_optimization = hash / COUNT_OF(TARGETS) % 4 == 0,
                            .verify_each = true,
                            .on_diagnostic = stop_if_llvm_gave_up};
  fprintf(stderr, "--target %s%s\n", options.settings.target,
          options.no_optimization ? " -O0" : "");
  Compilation *compilation = compilation_open_text("input", text, &options);
  if (!compilation) return;
  interpret_briefly(arena, compilation_module(compilation));
  compilation_ptx(compilation);
  compilation_close(compilation);
}
