// tt-compile: the standard pipeline, from whichever stage the input is at to the one asked for.
#include "tools/common/compile.h"
#include "tools/tools.h"
#include "utils/attrs.h"
#include "utils/platform.h"

#include <stdio.h>
#include <string.h>

static const char TOOL[] = "tt-compile";

typedef enum Format { FORMAT_TTGIR, FORMAT_LLIR, FORMAT_PTX, FORMAT_CUBIN, FORMAT_COUNT } Format;
static const char *const format_names[FORMAT_COUNT] = {"ttgir", "llir", "ptx", "cubin"};

typedef struct Request {
  const char *input, *output, *metadata;
  Format format;
  bool print_pipeline;
  CompileOptions options;
} Request;

static bool parse_format(const char *name, Format *format, Error *error) {
  for (*format = 0; *format < FORMAT_COUNT; ++*format)
    if (!strcmp(name, format_names[*format])) return true;
  return fail(error, "--emit takes ttgir, llir, ptx or cubin, not '%s'", name);
}

static bool parse_request(Arena *arena, int argc, char **argv, Request *request, int *status) {
  const char *format = "ptx";
  CommandLine line = {arena, TOOL, "FILE [options]",
                      "Compiles a kernel in Triton IR (TTIR, TTGIR or the LLVM dialect) for an "
                      "NVIDIA GPU."};
  const Flag flags[] = {
      {"--emit", "FORMAT", "ttgir, llir, ptx or cubin (default: ptx)", .string = &format},
      {"-o", "FILE", "Where to write it (default: standard output)", .string = &request->output},
      {"--metadata", "FILE", "Also write what a launcher needs, as JSON",
       .string = &request->metadata},
      {"--print-pipeline", NULL, "Print the tt-opt flags for the same passes, and stop",
       .on = &request->print_pipeline},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  compile_add_flags(&line, &request->options);
  if (!flags_parse(&line, argc, argv, &request->input, status)) return false;
  Error error;
  if (parse_format(format, &request->format, &error) &&
      compile_check_options(&request->options, &error))
    return true;
  *status = usage_error(TOOL, "%s", error.message);
  return false;
}

// With locations, so that the later stages still know the source lines.
static const char *ttgir_text(Arena *arena, Compilation *compilation) {
  Op module = compilation_module(compilation);
  if (module_stage(module) == STAGE_LLVM) {
    report(op_loc(module), SEVERITY_ERROR, "cannot emit TTGIR: the module has no tt.func");
    return NULL;
  }
  if (!compilation_advance(compilation, STAGE_TTGIR)) return NULL;
  Text text = {.arena = arena};
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, true, /*prettyForm=*/false);
  mlirOperationPrintWithFlags(module, flags, append_to_text, &text);
  mlirOpPrintingFlagsDestroy(flags);
  return text.at;
}

static const char *produce(Arena *arena, Compilation *compilation, Format format, size_t *size) {
  if (format == FORMAT_CUBIN) return compilation_cubin(compilation, size);
  const char *text = format == FORMAT_TTGIR  ? ttgir_text(arena, compilation)
                     : format == FORMAT_LLIR ? compilation_llvm_ir(compilation)
                                             : compilation_ptx(compilation);
  *size = text ? strlen(text) : 0;
  return text;
}

static bool write_output(const char *path, const char *bytes, size_t size) {
  Error error;
  if (write_file(path, bytes, size, &error)) return true;
  fprintf(stderr, "%s: error: %s\n", TOOL, error.message);
  return false;
}

// Nothing is written until everything has been made.
static bool serve(Arena *arena, Compilation *compilation, const Request *request) {
  if (request->print_pipeline) {
    Stage stage = request->format == FORMAT_TTGIR ? STAGE_TTGIR : STAGE_LLVM;
    const char *line = arena_format(arena, "%s\n", compilation_pipeline_flags(compilation, stage));
    return write_output("-", line, strlen(line));
  }
  size_t size = 0;
  const char *code = produce(arena, compilation, request->format, &size);
  const char *metadata = code && request->metadata ? compilation_metadata(compilation) : "";
  return code && metadata && write_output(request->output, code, size) &&
         (!request->metadata || write_output(request->metadata, metadata, strlen(metadata)));
}

int tt_compile_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {.output = "-"};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) {
    Compilation *compilation = compilation_open(request.input, &request.options);
    status = compilation && serve(&arena, compilation, &request) ? STATUS_OK : STATUS_FAILED;
    compilation_close(compilation);
  }
  arena_free(&arena);
  return status;
}
