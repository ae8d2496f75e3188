#include "tools/common/judge_flags.h"

#include "debug/kernels.h"
#include "debug/triton/compiler.h"
#include "dialects/reader/reader.h"
#include "dialects/support.h"

#include <stdlib.h>

int status_of(Conclusion conclusion) {
  if (conclusion == CONCLUSION_UNJUDGED) return STATUS_UNJUDGED;
  return conclusion == CONCLUSION_GOOD ? STATUS_OK : STATUS_FAILED;
}

WorkerProcess *create_worker(Arena *arena) {
  static const char *const ARGUMENTS[] = {"tt-bisect", WORKER_FLAG, NULL};
  return worker_process_create(arena, ARGUMENTS);
}

void judge_add_flags(CommandLine *line, JudgeRequest *request) {
  const Flag flags[] = {
      {"--PASS[=OPTIONS]", NULL, "Passes, as for tt-opt (default: the standard pipeline)",
       .strings = &request->pass_flags},
      {"--pass-pipeline", "TEXT", "The same in MLIR's syntax", .string = &request->pipeline},
      {"--triton", NULL, "Take the passes of Triton's own compiler in place of ours",
       .on = &request->uses_triton},
      {"--python", "PROGRAM", "For that, a Python with Triton and tt_opt (default: python3)",
       .string = &request->python},
      {"--kernel", "NAME", "Which kernel to judge (default: all)",
       .string = &request->options.kernel},
      {"--device", "DEVICE", "Judge on sim or cuda (default: ref, and the last module in sim)",
       .string = &request->device},
      {"--timeout", "SECONDS", "A pass that takes longer hangs (default: 10)",
       .string = &request->timeout},
  };
  flags_add(line, flags, COUNT_OF(flags));
  input_flags_add(line, &request->given);
  compile_add_flags(line, &request->options.compile);
  request->options.compile.on_diagnostic = print_diagnostic;
  line->other_flags = &request->pass_flags;
}

bool parse_timeout(const char *text, double *seconds, Error *error) {
  enum { MAX_SECONDS = 1000000 };
  char *end = NULL;
  *seconds = text ? strtod(text, &end) : DEFAULT_PASS_TIMEOUT;
  return !text || (!*end && *seconds > 0 && *seconds <= MAX_SECONDS) ||
         fail(error, "--timeout takes a number of seconds above 0, not '%s'", text);
}

static bool has_own_passes(const JudgeRequest *request) {
  return request->pipeline || request->pass_flags.count;
}

static bool check_own_passes(Arena *arena, JudgeRequest *request, Error *error) {
  const CompileOptions *compile = &request->options.compile;
  FOR_EACH (word, request->pass_flags) PUSH(arena, request->passes, pass_entry_parse(arena, *word));
  if (request->pipeline && !pass_list_parse(arena, request->pipeline, &request->passes, error))
    return false;
  FOR_EACH (entry, request->passes)
    if (!pass_entry_check(entry, error)) return false;
  if (request->pipeline && request->pass_flags.count)
    return fail(error, "give passes either as flags or with --pass-pipeline");
  if (compile->no_optimization || compile->before_llvm.count || compile->after_llvm.count)
    return fail(error, "-O0, --before-llvm and --after-llvm change the standard pipeline, and "
                       "cannot be used with a list of passes");
  return pass_filter_check(&request->filter, request->passes, error);
}

// A reduced test runs from another directory. The program itself is left unresolved, since a
// virtual environment's Python is a link.
static const char *from_anywhere(Arena *arena, const char *program) {
  if (!program || path_name(program) == program) return program;
  const char *directory = path_resolve(arena, path_directory(arena, program));
  return directory ? path_join(arena, directory, path_name(program)) : program;
}

bool judge_check_request(Arena *arena, JudgeRequest *request, Error *error) {
  JudgeOptions *options = &request->options;
  if (has_own_passes(request)) {
    request->filter = options->compile.filter;
    options->compile.filter = (PassFilter){0};
  }
  if (options->test && (request->device || input_flags_are_given(&request->given)))
    return fail(error, "--test judges alone, so --device and inputs would have no effect");
  if (options->test && options->kernel && request->input)
    return fail(error, "--test judges the whole module, so --kernel would have no effect");
  if (request->uses_triton && (has_own_passes(request) || options->test))
    return fail(error, "--triton has its own passes, and judges them itself");
  if (request->python && !request->uses_triton) return fail(error, "--python goes with --triton");
  options->worker = create_worker(arena);
  if (request->uses_triton)
    options->triton = triton_process_create(arena, from_anywhere(arena, request->python));
  return compile_check_options(&options->compile, error) &&
         input_flags_check(arena, &request->given, &options->inputs, error) &&
         (!has_own_passes(request) || check_own_passes(arena, request, error)) &&
         (!request->device || device_parse(request->device, &options->device, error)) &&
         parse_timeout(request->timeout, &options->timeout, error);
}

// A search through nothing must not end in "no bad pass".
static bool check_input(const JudgeRequest *request, Compilation *input) {
  Op module = compilation_module(input);
  if (request->options.triton) return true;
  if (!check_compilable(module)) return false;
  if (has_own_passes(request) || request->options.test) return true;
  return compilation_check_has_kernel(input) &&
         (module_stage(module) != STAGE_LLVM || compilation_passes(input).count ||
          loc_error(op_loc(module), "this module is lowered, so no pass is left to judge"));
}

Compilation *judge_open_input(Arena *arena, JudgeRequest *request) {
  JudgeOptions *options = &request->options;
  const LaunchFile *launch = options->inputs.file;
  Compilation *compilation = compilation_open(request->input, &options->compile);
  if (!compilation) return NULL;
  if (!check_input(request, compilation)) {
    compilation_close(compilation);
    return NULL;
  }
  if (launch)
    compilation_suggest(compilation, &(PassSettings){NULL, launch->num_warps, launch->num_stages,
                                                     launch->num_ctas});
  options->compile.settings = compilation_settings(compilation);
  fputs(pass_filter_log(arena, &request->filter, request->passes), stderr);
  request->passes = has_own_passes(request)
                        ? pass_filter_apply(arena, &request->filter, request->passes)
                        : compilation_passes(compilation);
  return compilation;
}

void judge_protect_inputs(const JudgeRequest *request, Outputs *outputs) {
  outputs_protect(outputs, request->input);
  protect_request(&request->options.inputs, outputs);
  compile_protect_inputs(&request->options.compile, outputs);
}

// Triton reads its own version's syntax, so it gets the file's text if there is any to read again.
static const char *text_for_triton(Arena *arena, const char *path) {
  FileData file;
  if (!path_is_file(path) || !read_file(arena, path, &file, &(Error){0})) return NULL;
  FileData text = mended_text(arena, file);
  return strlen(text.at) == text.size ? text.at : NULL;
}

Bisection *judge_bisect(Arena *arena, const JudgeRequest *request, Compilation *input) {
  const JudgeOptions *options = &request->options;
  return bisect_module(arena, options, request->input, compilation_module(input), request->passes,
                       options->triton ? text_for_triton(arena, request->input) : NULL);
}

void judge_finish(const JudgeRequest *request) {
  if (request->options.worker) worker_process_stop(request->options.worker);
  triton_process_stop(request->options.triton);
}
