#include "tools/common/flags.h"

#include "utils/error.h"
#include "utils/spelling.h"
#include "utils/text.h"

#include <errno.h>
#include <limits.h>
#include <llvm/Config/llvm-config.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool strings_contain(Strings strings, const char *wanted) {
  FOR_EACH (string, strings)
    if (!strcmp(*string, wanted)) return true;
  return false;
}

const char *shell_word(Arena *arena, const char *text) {
  const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
  if (*text && !text[strspn(text, plain)]) return text;
  Text quoted = {.arena = arena};
  for (; *text; text++) text_append(&quoted, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
  return arena_format(arena, "'%s'", text_string(&quoted));
}

void flags_add(CommandLine *line, const Flag *flags, int count) {
  for (int i = 0; i < count; i++) PUSH(line->arena, line->flags, flags[i]);
}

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

const char *flags_help(const CommandLine *line) {
  Text help = {.arena = line->arena};
  FOR_EACH (flag, line->flags) {
    const char *form =
        arena_format(line->arena, "%s %s", flag->name, flag->value_name ? flag->value_name : "");
    text_format(&help, "  %-24s %s\n", form, flag->help);
  }
  return text_string(&help);
}

static void print_help(const CommandLine *line) {
  printf("Usage: %s %s\n\n%s\n\nOptions:\n%s", line->tool, line->usage, line->summary,
         flags_help(line));
  printf("  %-24s %s\n", "--help, --version", "Print this text, or the version");
}

static const Flag *find_flag(const CommandLine *line, const char *name, size_t length) {
  FOR_EACH (flag, line->flags)
    if (strlen(flag->name) == length && !strncmp(flag->name, name, length)) return flag;
  return NULL;
}

static bool store_number(const Flag *flag, const char *text, Error *error) {
  long long least = flag->count ? 1 : 0;
  long long most = flag->count ? INT_MAX : INT64_MAX;
  char *end = NULL;
  errno = 0;
  long long value = strtoll(text, &end, 10);
  if (end == text || *end || errno || value < least || value > most)
    return fail(error, "%s takes a whole number from %lld up, not '%s'", flag->name, least, text);
  if (flag->count) *flag->count = (int)value;
  else *flag->large = value;
  return true;
}

static bool refuse_unknown(const CommandLine *line, const char *name, Error *error) {
  Nearest nearest = {name};
  FOR_EACH (flag, line->flags) nearest_offer(&nearest, flag->name);
  if (!nearest.match) return fail(error, "unknown option '%s'", name);
  return fail(error, "unknown option '%s'; did you mean '%s'?", name, nearest.match);
}

// Reads the flag at argv[*index], and steps past its value if that is the next word.
static bool parse_flag(const CommandLine *line, int argc, char **argv, int *index, Error *error) {
  const char *word = argv[*index];
  size_t length = strcspn(word, "=");
  const Flag *flag = find_flag(line, word, length);
  if (!flag && line->other_flags) {
    PUSH(line->arena, *line->other_flags, word + strspn(word, "-"));
    return true;
  }
  if (!flag) return refuse_unknown(line, arena_string(line->arena, word, length), error);
  if (flag->on) {
    *flag->on = true;
    return !word[length] || fail(error, "%s takes no value", flag->name);
  }
  if (!word[length] && ++*index == argc) return fail(error, "%s needs a value", flag->name);
  const char *value = word[length] ? word + length + 1 : argv[*index];
  if (flag->string) *flag->string = value;
  else if (flag->strings) PUSH(line->arena, *flag->strings, value);
  else return store_number(flag, value, error);
  return true;
}

bool flags_extract(const CommandLine *line, int *argc, char **argv, Error *error) {
  int kept = 1;
  for (int i = 1; i < *argc; i++) {
    char *word = argv[i];
    if (word[0] == '-' && word[1] != '-') argv[i] = arena_format(line->arena, "-%s", word);
    if (!find_flag(line, argv[i], strcspn(argv[i], "="))) argv[kept++] = word;
    else if (!parse_flag(line, *argc, argv, &i, error)) return false;
  }
  *argc = kept;
  return true;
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
    else valid = parse_flag(line, argc, argv, &i, &error);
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
