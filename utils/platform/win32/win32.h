// Between our UTF-8 and errno, and the UTF-16 and error codes of Windows.
#pragma once

#include "utils/platform/system.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

wchar_t *to_utf16(Arena *arena, const char *text);
char *to_utf8(Arena *arena, const wchar_t *text);

// Absolute, and in the form that has no limit of 260 characters where it needs that.
wchar_t *system_path(Arena *arena, const char *path);

// Opens a file or a directory only to ask about it, in nobody's way.
HANDLE open_to_inspect(const wchar_t *path);

// Returns `succeeded`. If that is false, sets errno from GetLastError().
bool with_errno(bool succeeded);
// Sets the message to the system's words for GetLastError(), and returns false.
bool fail_with_last_error(Error *error);
