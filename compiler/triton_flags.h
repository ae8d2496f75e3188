// Triton's pass flags, from 2.1 on, as other names for ours. They are replaced before anything
// reads a command line or a pipeline, so the rest of the tools knows our passes only.
#pragma once

#include "compiler/pass_list.h"
#include "utils/platform.h"

// `Aliases aliases = {arena};`
typedef struct Aliases {
  Arena *arena;
  Strings noted, notes; // Each flag whose work is done elsewhere, and a sentence that says where.
} Aliases;

// Also replaces those in --pass-pipeline. The new arguments live in the arena.
bool translate_arguments(Aliases *aliases, int *argc, char ***argv, Error *error);
// Replaces them in the pipeline of each reproducer in the text; fails if there is none.
bool translate_reproducers(Aliases *aliases, FileData *text, Error *error);

// Refuses a near miss of a pass's flag. LLVM's parser, which knows none of Triton's, finds the
// rest.
bool check_pass_spelling(Arena *arena, int argc, char **argv, Error *error);
// The flag that is most like this one, among Triton's and the pipeline's; null if none is near.
const char *nearest_pass(Arena *arena, const char *flag);
