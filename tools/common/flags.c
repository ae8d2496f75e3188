#include "tools/common/flags.h"

#include <llvm/Config/llvm-config.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int usage_error(const char *tool, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s: error: ", tool);
  vfprintf(stderr, format, arguments);
  fprintf(stderr, "\nSee '%s --help'.\n", tool);
  va_end(arguments);
  return STATUS_USAGE;
}

void print_version(const char *tool) {
  printf("%s %s (MLIR %s)\n", tool, TT_VERSION, LLVM_VERSION_STRING);
}

static void print_help(const CommandLine *line) {
  printf("Usage: %s %s\n\n%s\n\nOptions:\n%s", line->tool, line->usage, line->summary,
         flags_help(line));
  printf("  %-24s %s\n", "--help, --version", "Print this text, or the version");
}

static bool take_input(const char **input, const char *word, Error *error) {
  if (*input) return fail(error, "more than one input file: '%s' and '%s'", *input, word);
  *input = word;
  return true;
}

static bool print_information(const CommandLine *line, const char *word) {
  if (!strcmp(word, "--help") || !strcmp(word, "-h")) print_help(line);
  else if (!strcmp(word, "--version")) print_version(line->tool);
  else return false;
  return true;
}

bool flags_parse(const CommandLine *line, int argc, char **argv, const char **input, int *status) {
  Error error;
  bool valid = true;
  bool flags_ended = false;
  *input = NULL;
  *status = STATUS_OK;
  for (int i = 1; i < argc && valid; i++) {
    if (flags_ended || argv[i][0] != '-' || !argv[i][1]) valid = take_input(input, argv[i], &error);
    else if (!strcmp(argv[i], "--")) flags_ended = true;
    else if (print_information(line, argv[i])) return false;
    else valid = flags_read_one(line, argc, argv, &i, &error);
  }
  if (valid && !*input && !line->input_is_optional)
    valid = fail(&error, "no input file; '-' is standard input");
  if (!valid) *status = usage_error(line->tool, "%s", error.message);
  return valid;
}

int report_failure(const char *tool, const Error *error) {
  fprintf(stderr, "%s: error: %s\n", tool, error->message);
  return STATUS_FAILED;
}

void print_notes(const char *tool, Strings notes) {
  FOR_EACH (note, notes) fprintf(stderr, "%s: note: %s\n", tool, *note);
}

void print_diagnostic(const TtDiagnostic *diagnostic, void *unused) {
  (void)unused;
  fputs(diagnostic->text, stderr);
}
