#pragma once

#include "utils/platform.h"

// If the text is Markdown, or a log that holds a reproducer, a copy with spaces in place of all
// that is not the IR. Otherwise the text itself.
FileData blank_all_but_ir(Arena *arena, FileData text);
