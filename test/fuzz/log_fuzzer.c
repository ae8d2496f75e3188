// Dump logs, up to where their modules would be run.
#include "debug/triton/llvm_stage.h"
#include "debug/triton/log_stages.h"
#include "dialects/reader/reader.h"
#include "test/fuzz/fuzzer.h"

const unsigned BYTE_MUTATIONS = 60;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  JudgeOptions options = {0};
  const char *log = decode_text(&arena, arena_string(&arena, (const char *)data, size), size).at;
  Compilations compilations = read_log(&arena, log);
  FOR_EACH (dumps, compilations)
    add_log_stages(bisection_create_foreign(&arena, &options, "log"), *dumps, ENDING_OF_LOG);
  without_triton_steps(&arena, log);
  arena_free(&arena);
  return 0;
}
