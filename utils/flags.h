// Flags, from tables that also give --help. A flag's value follows `=` or a space.
#pragma once

#include "utils/error.h"
#include "utils/words.h"

#include <stdint.h>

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

// Reads the flag at argv[*index], and steps past its value if that is the next word.
bool flags_read_one(const CommandLine *line, int argc, char **argv, int *index, Error *error);
// For a tool whose other flags are LLVM's: parses the table's, with one dash or two, and removes
// them from the command line.
bool flags_extract(const CommandLine *line, int *argc, char **argv, Error *error);
// A line for each flag.
const char *flags_help(const CommandLine *line);
// The flags that would give the values that the table points to, for a shell, each after a space.
const char *flags_given(const CommandLine *line);
