// Command lines, from tables that also give --help. A flag's value follows `=` or a space.
#pragma once

#include "utils/error.h"
#include "utils/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

typedef VEC(const char *) Strings;

bool strings_contain(Strings strings, const char *wanted);
// The text as one word of a POSIX shell's command: itself, or in quotes.
const char *shell_word(Arena *arena, const char *text);

// Exactly one of the last five is set: it gives the flag's kind and where its value goes.
typedef struct Flag {
  const char *name;       // "--num-warps", "-o"
  const char *value_name; // "N", for --help
  const char *help;
  bool *on;
  int *count;     // At least 1.
  int64_t *large; // At least 0.
  const char **string;
  Strings *strings; // May be repeated.
} Flag;

typedef struct CommandLine {
  Arena *arena;
  const char *tool;    // "tt-compile"
  const char *usage;   // "FILE [options]"
  const char *summary; // A paragraph.
  VEC(Flag) flags;
  Strings *other_flags; // If set, takes the flags that are not in the table, without their dashes.
  bool input_is_optional;
} CommandLine;

void flags_add(CommandLine *line, const Flag *flags, int count);

// Parses a command line that names one input file. Returns false when the tool should end with
// `*status`: after --help, --version or a usage error, which it has printed.
bool flags_parse(const CommandLine *line, int argc, char **argv, const char **input, int *status);

// For a tool whose other flags are LLVM's: parses the table's, with one dash or two, and removes
// them from the command line.
bool flags_extract(const CommandLine *line, int *argc, char **argv, Error *error);
// A line for each flag.
const char *flags_help(const CommandLine *line);

// Prints "TOOL: error: ..." with a pointer to --help, and returns STATUS_USAGE.
int usage_error(const char *tool, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints the error, and returns STATUS_FAILED.
int report_failure(const char *tool, const Error *error);

void print_version(const char *tool);
