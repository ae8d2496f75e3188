// How paths are spelled and where things are kept, on Windows.
#include "utils/platform/win32/win32.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

enum { LONGEST_PATH = 1 << 15 };

const char PATH_SEPARATORS[] = "\\/";
const char PATH_LIST_SEPARATOR = ';';

static const char PROGRAM_SUFFIX[] = ".exe";

// Just past the next separator, or at the end.
static const char *skip_name(const char *path) {
  path += strcspn(path, PATH_SEPARATORS);
  return *path ? path + 1 : path;
}

// "\\?\C:\" has the shape of a share's name.
size_t path_root_length(const char *path) {
  if (isalpha((unsigned char)path[0]) && path[1] == ':')
    return strspn(path + 2, PATH_SEPARATORS) ? 3 : 2;
  size_t separators = strspn(path, PATH_SEPARATORS);
  return separators == 2 ? (size_t)(skip_name(skip_name(path + 2)) - path) : separators > 0;
}

char *folded_name(Arena *arena, const char *name) {
  wchar_t *wide = to_utf16(arena, name);
  int count = (int)wcslen(wide);
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, wide, count, wide, count, NULL, NULL, 0);
  return to_utf8(arena, wide);
}

// Without the "\\?\" that the system puts first, which people and other programs do not expect.
static char *plain_path(Arena *arena, const wchar_t *wide) {
  static const char LOCAL[] = "\\\\?\\", SHARE[] = "\\\\?\\UNC\\";
  char *path = to_utf8(arena, wide);
  if (starts_with(path, SHARE)) return arena_format(arena, "\\\\%s", path + strlen(SHARE));
  return starts_with(path, LOCAL) ? path + strlen(LOCAL) : path;
}

// Some RAM disks cannot name an open file.
char *path_resolve(Arena *arena, const char *path) {
  const wchar_t *full = system_path(arena, path);
  HANDLE file = open_to_inspect(full);
  if (file == INVALID_HANDLE_VALUE) return NULL;
  wchar_t resolved[LONGEST_PATH];
  DWORD length = GetFinalPathNameByHandleW(file, resolved, LONGEST_PATH, VOLUME_NAME_DOS);
  CloseHandle(file);
  return plain_path(arena, length > 0 && length < LONGEST_PATH ? resolved : full);
}

// Only a link to a missing file is asked about, and here that is treated as a missing file itself.
char *link_target(Arena *arena, const char *path) { return (void)arena, (void)path, NULL; }

static bool has_program_suffix(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix && _stricmp(suffix, PROGRAM_SUFFIX) == 0;
}

// A batch file is not one: it would read its arguments as commands.
bool path_is_program(const char *path) { return has_program_suffix(path) && path_is_file(path); }

char *program_file_name(Arena *arena, const char *name) {
  return arena_format(arena, "%s%s", name, has_program_suffix(name) ? "" : PROGRAM_SUFFIX);
}

char *own_program(Arena *arena) {
  wchar_t path[LONGEST_PATH];
  return GetModuleFileNameW(NULL, path, LONGEST_PATH) ? plain_path(arena, path) : NULL;
}

char *environment_variable(Arena *arena, const char *name) {
  const wchar_t *wide_name = to_utf16(arena, name);
  DWORD count = GetEnvironmentVariableW(wide_name, NULL, 0);
  wchar_t *value = NEW(arena, wchar_t, count + 1);
  return GetEnvironmentVariableW(wide_name, value, count) && *value ? to_utf8(arena, value) : NULL;
}

char *user_cache_directory(Arena *arena) { return environment_variable(arena, "LOCALAPPDATA"); }
