// Dump logs, up to where their modules would be run. The file is included for its own functions.
#include "debug/dump_log.c" // NOLINT(bugprone-suspicious-include)
#include "test/fuzz/fuzzer.h"

const unsigned BYTE_MUTATIONS = 60;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  JudgeOptions options = {0};
  const char *log = arena_string(&arena, (const char *)data, size);
  Files files = {read_dumps(&arena, decode_text(&arena, log, size).at)};
  Compilations chosen = {0};
  if (files.dumps.count > 0)
    choose_compilations(bisection_create_foreign(&arena, &options, "log"), &files, &chosen);
  FOR_EACH (dumps, chosen)
    add_snapshots(bisection_create_foreign(&arena, &options, "log"), dumps->at, dumps->count);
  arena_free(&arena);
  return 0;
}
