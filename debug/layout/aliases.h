// The names, such as #mma, that an IR file or a log gives to layouts.
#pragma once

#include "utils/error.h"
#include "utils/text.h"

// Appends the definitions that `uses` needs, from the file at `path`, which may be null. Where the
// file defines a name several times, as a log does, the last definition counts.
bool append_needed_aliases(Text *text, const char *path, const char *uses, Error *error);
