// Whatever the verifier admits must compile or get a diagnostic.
#include "test/fuzz/compile.h"

const unsigned BYTE_MUTATIONS = 3;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  run_and_compile(&arena, arena_string(&arena, (const char *)data, size));
  arena_free(&arena);
  return 0;
}
