// Lists of strings, such as the words of a command.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>

typedef VEC(const char *) Strings;

bool strings_contain(Strings strings, const char *wanted);
