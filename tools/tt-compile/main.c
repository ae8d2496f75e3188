// tt-compile: the standard pipeline, from whichever stage the input is at to the one asked for.
#include "compiler/compile.h"
#include "tools/common/flags.h"
#include "tools/tools.h"
#include "tools/tt-compile/serve.h"
#include "utils/outputs.h"

#include <stdio.h>

#include <string.h>

static const char TOOL[] = "tt-compile";

typedef struct Output {
  const char *flag, *path;
  TtArtifact artifact;
} Output;

typedef struct Request {
  const char *input, *output, *format, *metadata, *stages_folder;
  bool print_pipeline, serve;
  CompileOptions options;
  VEC(Output) files;
  Outputs outputs;
} Request;

static void list_files(Arena *arena, Request *request) {
  static const TtArtifact stages[] = {TT_TTGIR, TT_LLVM_IR, TT_PTX, TT_METADATA};
  PUSH(arena, request->files, (Output){"-o", request->output, artifact_named(request->format)});
  if (request->metadata)
    PUSH(arena, request->files, (Output){"--metadata", request->metadata, TT_METADATA});
  for (int i = 0; request->stages_folder && i < COUNT_OF(stages); i++) {
    const char *suffix = stages[i] == TT_METADATA ? "json" : artifact_name(stages[i]);
    const char *name = arena_format(arena, "kernel.%s", suffix);
    PUSH(arena, request->files,
         (Output){"--save-stages", path_join(arena, request->stages_folder, name), stages[i]});
  }
}

static bool plan_files(Request *request, Error *error) {
  Outputs *outputs = &request->outputs;
  outputs_protect(outputs, request->input);
  compile_protect_inputs(&request->options, outputs);
  FOR_EACH (file, request->files)
    if (!outputs_plan(outputs, file->flag, file->path, error)) return false;
  return true;
}

static bool check_request(Arena *arena, Request *request, int argc, Error *error) {
  if (request->serve)
    return argc == 2 || fail(error, "--serve stands alone: each request brings its own flags");
  if (!request->input) return fail(error, "no input file; '-' is standard input");
  if (request->print_pipeline && strcmp(request->output, "-") != 0)
    return fail(error, "--print-pipeline prints, so -o would have no effect");
  if (!(artifact_named(request->format) & (TT_TTGIR | TT_LLVM_IR | TT_PTX | TT_CUBIN)))
    return fail(error, "--emit takes ttgir, llir, ptx or cubin, not '%s'", request->format);
  list_files(arena, request);
  return compile_check_options(&request->options, error) && plan_files(request, error);
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  CommandLine line = {arena, TOOL, "FILE [options]",
                      "Compiles a kernel in Triton IR (TTIR, TTGIR or the LLVM dialect) for an "
                      "NVIDIA GPU.",
                      .input_is_optional = true};
  const Flag flags[] = {
      {"--emit", "FORMAT", "ttgir, llir, ptx or cubin (default: ptx)", .string = &request->format},
      {"-o", "FILE", "Where to write it (default: standard output)", .string = &request->output},
      {"--metadata", "FILE", "Also write what a launcher needs, as JSON",
       .string = &request->metadata},
      {"--save-stages", "DIR", "Also write kernel.ttgir, .llir, .ptx and .json there",
       .string = &request->stages_folder},
      {"--print-pipeline", NULL, "Print the tt-opt flags for the same passes, and stop",
       .on = &request->print_pipeline},
      {"--serve", NULL, "Answer requests in JSON on standard input, until it closes",
       .on = &request->serve},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  compile_add_flags(&line, &request->options);
  if (!flags_parse(&line, argc, argv, &request->input, status)) return false;
  Error error;
  if (!check_request(arena, request, argc, &error))
    *status = usage_error(TOOL, "%s", error.message);
  return *status == STATUS_OK;
}

static int print_pipeline(Compilation *compilation, const Request *request) {
  Stage stage = artifact_named(request->format) == TT_TTGIR ? STAGE_TTGIR : STAGE_LLVM;
  puts(compilation_pipeline_flags(compilation, stage));
  return STATUS_OK;
}

// Nothing is written until everything has been made.
static int compile(Compilation *compilation, Request *request) {
  unsigned wanted = 0;
  FOR_EACH (file, request->files) wanted |= file->artifact;
  Artifacts made = {0};
  if (!compilation_make(compilation, wanted, &made)) return STATUS_FAILED;
  FOR_EACH (file, request->files) {
    FileData data = made.at[artifact_index(file->artifact)];
    outputs_add(&request->outputs, file->flag, file->path, data.at, data.size);
  }
  Error error;
  bool is_written = (!request->stages_folder || make_directories(request->stages_folder, &error)) &&
                    outputs_write(&request->outputs, &error);
  return is_written ? STATUS_OK : report_failure(TOOL, &error);
}

static int run(Request *request) {
  // After success it is left for the system to free, which is quicker. The static shows it to a
  // leak checker.
  static Compilation *volatile compilation;
  compilation = compilation_open(request->input, &request->options);
  if (!compilation) return STATUS_FAILED;
  int status = request->print_pipeline ? print_pipeline(compilation, request)
                                       : compile(compilation, request);
  if (status != STATUS_OK) compilation_close(compilation);
  return status;
}

int tt_compile_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {
      .output = "-",
      .format = "ptx",
      .outputs = {&arena},
      .options = {.backend.may_write_cache = true, .on_diagnostic = print_diagnostic}};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) {
    prefer_large_pages();
    if (request.serve) status = serve_requests();
    else status = run(&request);
  }
  arena_free(&arena);
  return status;
}
