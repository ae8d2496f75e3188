// Windows hands a program one line of text, which the program itself splits into arguments.
#pragma once

#include "utils/platform/system.h"

// The line that the C runtime splits into `argv`.
const char *command_line(Arena *arena, const char *const *argv);
