// Lists of strings, such as the words of a command.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>

typedef VEC(const char *) Strings;

bool strings_contain(Strings strings, const char *wanted);
// The text as one word of a POSIX shell's command: itself, or in quotes.
const char *shell_word(Arena *arena, const char *text);
