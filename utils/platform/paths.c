// Taking paths apart, and finding files, on POSIX.
#include "utils/platform.h"

#include "utils/vec.h"

#include <glob.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *path_join(Arena *arena, const char *directory, const char *name) {
  size_t length = strlen(directory);
  bool separated = length == 0 || directory[length - 1] == '/';
  return arena_format(arena, "%s%s%s", directory, separated ? "" : "/", name);
}

char *path_directory(Arena *arena, const char *path) {
  size_t length = (size_t)(path_name(path) - path);
  if (length == 0) return arena_string(arena, ".", 1);
  return arena_string(arena, path, length > 1 ? length - 1 : length);
}

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool path_is_absolute(const char *path) { return path[0] == '/'; }

char *path_resolve(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? arena_string(arena, resolved, strlen(resolved)) : NULL;
}

bool path_is_file(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool path_is_directory(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_program(const char *path) { return path_is_file(path) && access(path, X_OK) == 0; }

char *path_stamp(Arena *arena, const char *path, size_t least) {
  struct stat status;
  if (stat(path, &status) != 0 || (size_t)status.st_size < least) return NULL;
  return arena_format(arena, "%jx-%jx-%jx-%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                      (uintmax_t)status.st_size, (uintmax_t)status.st_ctime);
}

char *user_cache_directory(Arena *arena) {
  const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (chosen && path_is_absolute(chosen)) return arena_format(arena, "%s", chosen);
  return home && path_is_absolute(home) ? path_join(arena, home, ".cache") : NULL;
}

Paths paths_matching(Arena *arena, const char *pattern) {
  glob_t found = {0};
  Paths paths = {0};
  if (glob(pattern, 0, NULL, &found) == 0)
    paths = (Paths){NEW(arena, char *, found.gl_pathc), found.gl_pathc};
  for (size_t i = 0; i < paths.count; i++)
    paths.at[i] = arena_string(arena, found.gl_pathv[i], strlen(found.gl_pathv[i]));
  globfree(&found);
  return paths;
}

Paths paths_in_variable(Arena *arena, const char *variable) {
  VEC(char *) paths = {0};
  for (const char *rest = getenv(variable); rest && *rest;) {
    size_t length = strcspn(rest, ":");
    if (length > 0) PUSH(arena, paths, arena_string(arena, rest, length));
    rest = strchr(rest, ':');
    if (rest) rest++;
  }
  return (Paths){paths.at, (size_t)paths.count};
}

char *find_program(Arena *arena, const char *name) {
  Paths directories = paths_in_variable(arena, "PATH");
  FOR_EACH (directory, directories) {
    char *path = path_join(arena, *directory, name);
    if (path_is_program(path)) return path;
  }
  return NULL;
}
