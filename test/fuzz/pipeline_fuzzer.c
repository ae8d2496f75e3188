// Whatever the verifier admits must compile or get a diagnostic.
#include "test/fuzz/compile.h"

const unsigned BYTE_MUTATIONS = 3;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  const char *text = arena_string(&arena, (const char *)data, size);
  // What is written in LLVM's dialects goes to LLVM as it is, and a refusal ends the process.
  if (!strstr(text, "llvm.func") && !strstr(text, "nvvm.")) run_and_compile(&arena, text);
  arena_free(&arena);
  return 0;
}
