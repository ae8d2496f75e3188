// How paths are spelled and where things are kept, on POSIX.
#include "utils/platform/system.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char PATH_SEPARATORS[] = "/";
const char PATH_LIST_SEPARATOR = ':';

size_t path_root_length(const char *path) { return path[0] == '/'; }

char *folded_name(Arena *arena, const char *name) { return arena_format(arena, "%s", name); }

char *path_resolve(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? arena_format(arena, "%s", resolved) : NULL;
}

char *link_target(Arena *arena, const char *path) {
  char target[PATH_MAX];
  ssize_t length = readlink(path, target, sizeof target);
  return length > 0 ? arena_string(arena, target, (size_t)length) : NULL;
}

bool path_is_program(const char *path) { return path_is_file(path) && access(path, X_OK) == 0; }

char *program_file_name(Arena *arena, const char *name) { return arena_format(arena, "%s", name); }

char *own_program(Arena *arena) { return path_resolve(arena, "/proc/self/exe"); }

char *environment_variable(Arena *arena, const char *name) {
  const char *value = getenv(name);
  return value && *value ? arena_format(arena, "%s", value) : NULL;
}

char *user_cache_directory(Arena *arena) {
  char *chosen = environment_variable(arena, "XDG_CACHE_HOME");
  if (chosen && path_is_absolute(chosen)) return chosen;
  const char *home = environment_variable(arena, "HOME");
  return home && path_is_absolute(home) ? path_join(arena, home, ".cache") : NULL;
}
