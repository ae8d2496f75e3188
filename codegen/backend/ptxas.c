// Assembles PTX in a temporary folder, which stays only if ptxas fails.
#include "codegen/backend/ptxas.h"

#include "utils/text.h"

#include <string.h>

// Ends in a null.
static Strings ptxas_command(const Backend *backend, const char *input, const char *output) {
  const BackendOptions *options = backend->options;
  Arena *arena = backend->arena;
  Strings words = {0};
  PUSH(arena, words, backend->ptxas);
  PUSH(arena, words, arena_format(arena, "--gpu-name=%s", target_ptx_name(backend->target)));
  if (options->debug_info) {
    PUSH(arena, words, "--device-debug");
    PUSH(arena, words, "--opt-level=0");
  } else if (!options->no_line_info) {
    PUSH(arena, words, "--generate-line-info");
  }
  if (options->no_fma) PUSH(arena, words, "--fmad=false");
  if (options->ptxas_log) PUSH(arena, words, "--verbose");
  FOR_EACH (flag, options->ptxas_flags) PUSH(arena, words, *flag);
  PUSH(arena, words, input);
  PUSH(arena, words, "-o");
  PUSH(arena, words, output);
  PUSH(arena, words, NULL);
  return words;
}

static bool explain_failure(Arena *arena, Strings command, int status, Error *error) {
  Text line = {.arena = arena};
  for (const char **word = command.at; *word; word++)
    text_format(&line, " %s", shell_quote(arena, *word));
  return fail(error, "ptxas failed with status %d; the PTX is kept, and this runs it again:\n %s",
              status, line.at);
}

bool assemble_ptx(Backend *backend, const char *ptx, FileData *cubin, const char **log,
                  Error *error) {
  Arena *arena = backend->arena;
  const char *folder = find_ptxas(backend, error) ? make_temporary_directory(arena, error) : NULL;
  if (!folder) return false;
  const char *input = path_join(arena, folder, "kernel.ptx");
  const char *output = path_join(arena, folder, "kernel.cubin");
  Strings command = ptxas_command(backend, input, output);

  ProcessResult result;
  bool succeeded = write_file(input, ptx, strlen(ptx), error) &&
                   run_process(arena, command.at, /*timeout_seconds=*/0, &result, error);
  if (succeeded) {
    *log = arena_format(arena, "%s%s", result.out.at, result.err.at);
    if (result.status != 0) return explain_failure(arena, command, result.status, error);
    succeeded = read_file(arena, output, cubin, error);
  }
  remove_path(input);
  remove_path(output);
  remove_path(folder);
  return succeeded;
}
