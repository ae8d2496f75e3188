// tt-compile: the standard pipeline, from whichever stage the input is at to the one asked for.
#include "compiler/compile.h"
#include "compiler/parameters.h"
#include "exec/launch/launch.h"
#include "ir/attrs.h"
#include "tools/tools.h"
#include "utils/platform.h"

#include <stdio.h>
#include <string.h>

static const char TOOL[] = "tt-compile";

typedef enum Format { FORMAT_TTGIR, FORMAT_LLIR, FORMAT_PTX, FORMAT_CUBIN, FORMAT_COUNT } Format;
static const char *const format_names[FORMAT_COUNT] = {"ttgir", "llir", "ptx", "cubin"};

typedef struct Request {
  const char *input, *output, *metadata, *stages_folder;
  int64_t scratch_parameters;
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
      {"--save-stages", "DIR", "Also write kernel.ttgir, .llir, .ptx and .json there",
       .string = &request->stages_folder},
      {"--scratch-parameters", "N",
       "2, or 1 for the launcher of Triton 3.3 and 3.4, 0 for older ones",
       .large = &request->scratch_parameters},
      {"--print-pipeline", NULL, "Print the tt-opt flags for the same passes, and stop",
       .on = &request->print_pipeline},
  };
  flags_add(&line, flags, COUNT_OF(flags));
  compile_add_flags(&line, &request->options);
  if (!flags_parse(&line, argc, argv, &request->input, status)) return false;
  Error error;
  if (request->scratch_parameters > SCRATCH_PARAMETER_COUNT)
    error_set(&error, "--scratch-parameters takes 0, 1 or 2");
  else if (parse_format(format, &request->format, &error) &&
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

typedef struct Products {
  const char *at[FORMAT_COUNT], *metadata;
  size_t cubin_size;
} Products;

static bool is_wanted(const Request *request, Format format) {
  return format == request->format || (request->stages_folder && format != FORMAT_CUBIN);
}

static bool produce_one(Arena *arena, Compilation *compilation, Format format, Products *products) {
  products->at[format] = format == FORMAT_TTGIR  ? ttgir_text(arena, compilation)
                         : format == FORMAT_LLIR ? compilation_llvm_ir(compilation)
                         : format == FORMAT_PTX
                             ? compilation_ptx(compilation)
                             : compilation_cubin(compilation, &products->cubin_size);
  return products->at[format] != NULL;
}

static bool produce(Arena *arena, Compilation *compilation, const Request *request,
                    Products *products) {
  for (Format format = 0; format < FORMAT_COUNT; format++) {
    bool drops_parameters =
        format == FORMAT_LLIR && request->scratch_parameters < SCRATCH_PARAMETER_COUNT;
    if (drops_parameters && !(compilation_advance(compilation, STAGE_LLVM) &&
                              keep_scratch_parameters(arena, compilation_module(compilation),
                                                      (int)request->scratch_parameters)))
      return false;
    if (is_wanted(request, format) && !produce_one(arena, compilation, format, products))
      return false;
  }
  if (!request->metadata && !request->stages_folder) return true;
  products->metadata = compilation_metadata(compilation);
  return products->metadata != NULL;
}

static bool save_stages(Arena *arena, const char *folder, const Products *products, Error *error) {
  if (!make_directories(folder, error)) return false;
  const char *stem = path_join(arena, folder, "kernel");
  for (Format format = 0; format < FORMAT_CUBIN; format++)
    if (!write_text(arena_format(arena, "%s.%s", stem, format_names[format]), products->at[format],
                    error))
      return false;
  return write_text(arena_format(arena, "%s.json", stem), products->metadata, error);
}

static bool write_products(Arena *arena, const Request *request, const Products *products,
                           Error *error) {
  const char *code = products->at[request->format];
  return (request->format == FORMAT_CUBIN
              ? write_file(request->output, code, products->cubin_size, error)
              : write_text(request->output, code, error)) &&
         (!request->metadata || write_text(request->metadata, products->metadata, error)) &&
         (!request->stages_folder || save_stages(arena, request->stages_folder, products, error));
}

// Nothing is written until everything has been made.
static bool serve(Arena *arena, Compilation *compilation, const Request *request) {
  Error error;
  bool written = false;
  if (request->print_pipeline) {
    Stage stage = request->format == FORMAT_TTGIR ? STAGE_TTGIR : STAGE_LLVM;
    const char *flags = compilation_pipeline_flags(compilation, stage);
    written = write_text("-", arena_format(arena, "%s\n", flags), &error);
  } else {
    Products products = {0};
    if (!produce(arena, compilation, request, &products)) return false;
    written = write_products(arena, request, &products, &error);
  }
  if (!written) fprintf(stderr, "%s: error: %s\n", TOOL, error.message);
  return written;
}

int tt_compile_main(int argc, char **argv) {
  Arena arena = {0};
  Request request = {.output = "-", .scratch_parameters = SCRATCH_PARAMETER_COUNT};
  int status = STATUS_OK;
  if (parse_request(&arena, argc, argv, &request, &status)) {
    prefer_large_pages();
    request.options.backend.may_write_cache = true;
    // After success it is left for the system to free, which is quicker. The static shows it to a
    // leak checker.
    static Compilation *volatile compilation;
    compilation = compilation_open(request.input, &request.options);
    status = compilation && serve(&arena, compilation, &request) ? STATUS_OK : STATUS_FAILED;
    if (status != STATUS_OK) compilation_close(compilation);
  }
  arena_free(&arena);
  return status;
}
