// The reader of every Triton version's text, in every encoding.
#include "dialects/reader/reader.h"
#include "test/fuzz/fuzzer.h"

const unsigned BYTE_MUTATIONS = 70;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Source *source =
      source_read(&arena, "input", arena_string(&arena, (const char *)data, size), size);
  source_original_column(source, 2, (int)size);
  arena_free(&arena);
  return 0;
}
