// Taking paths apart, and finding files.
#include "utils/platform/system.h"

#include "utils/bits.h"
#include "utils/vec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef VEC(char *) PathList;

static Paths paths_of(PathList list) { return (Paths){list.at, (size_t)list.count}; }

static bool is_separator(char c) { return c && strchr(PATH_SEPARATORS, c); }

char *path_join(Arena *arena, const char *directory, const char *name) {
  size_t length = strlen(directory);
  bool separated = length == 0 || is_separator(directory[length - 1]);
  return arena_format(arena, "%s%.*s%s", directory, !separated, PATH_SEPARATORS, name);
}

char *path_directory(Arena *arena, const char *path) {
  size_t length = (size_t)(path_name(path) - path);
  if (length == 0) return arena_string(arena, ".", 1);
  return arena_string(arena, path, MAX(length - 1, path_root_length(path)));
}

const char *path_name(const char *path) {
  const char *name = path + path_root_length(path);
  for (const char *c = name; *c; c++)
    if (is_separator(*c)) name = c + 1;
  return name;
}

bool path_is_absolute(const char *path) {
  size_t root = path_root_length(path);
  return root > 0 && path[root - 1] != ':';
}

bool path_is_file(const char *path) { return file_status(path).kind == FILE_REGULAR; }

bool path_is_stream(const char *path) {
  FileStatus status = file_status(path);
  return !strcmp(path, "-") || status.kind == FILE_STREAM || status.is_descriptor;
}

bool path_is_directory(const char *path) { return file_status(path).kind == FILE_DIRECTORY; }

static char *identity_of(Arena *arena, FileStatus status) {
  return arena_format(arena, "%" PRIx64 "-%" PRIx64, status.volume, status.index);
}

static char *place_within(Arena *arena, const char *path, int *links_left) {
  char *resolved = path_resolve(arena, path), *parent = path_directory(arena, path);
  if (resolved || strcmp(parent, path) == 0) return resolved ? resolved : parent;
  const char *name = path_name(path), *target = link_target(arena, path);
  char *folder = place_within(arena, parent, links_left);
  if (target && --*links_left > 0)
    return place_within(arena, path_is_absolute(target) ? target : path_join(arena, folder, target),
                        links_left);
  if (strcmp(name, "..") == 0) return path_directory(arena, folder);
  if (!*name || strcmp(name, ".") == 0) return folder;
  char *place = path_join(arena, folder, name);
  resolved = path_resolve(arena, place); // As for "missing/../there".
  return resolved ? resolved : place;
}

char *path_place(Arena *arena, const char *path) {
  enum { MAX_LINKS = 40 };
  return place_within(arena, path, &(int){MAX_LINKS});
}

char *path_identity(Arena *arena, const char *path, FILE *standard) {
  FileStatus status = strcmp(path, "-") == 0 ? stream_status(standard) : file_status(path);
  if (status.kind == FILE_MISSING) {
    path = path_place(arena, path);
    status = file_status(path);
  }
  if (status.kind == FILE_MISSING) return folded_name(arena, path);
  return status.kind == FILE_STREAM ? NULL : identity_of(arena, status);
}

char *path_stamp(Arena *arena, const char *path, size_t least) {
  FileStatus status = file_status(path);
  if (status.kind == FILE_MISSING || status.size < least) return NULL;
  return arena_format(arena, "%s-%" PRIx64 "-%" PRIx64, identity_of(arena, status), status.size,
                      status.changed);
}

static bool name_matches(const char *name, const char *pattern) {
  if (*pattern == '*')
    return name_matches(name, pattern + 1) || (*name && name_matches(name + 1, pattern));
  return *name == *pattern && (!*name || name_matches(name + 1, pattern + 1));
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_matches(Arena *arena, PathList *found, char *folder, const char *pattern) {
  size_t length = strcspn(pattern, "/");
  if (length == 0) {
    if (file_status(folder).kind != FILE_MISSING) PUSH(arena, *found, folder);
    return;
  }
  const char *first = arena_string(arena, pattern, length);
  const char *rest = pattern + length + (pattern[length] == '/');
  if (!strchr(first, '*')) {
    add_matches(arena, found, path_join(arena, folder, first), rest);
    return;
  }
  Paths names = directory_names(arena, folder);
  if (names.count) qsort((void *)names.at, names.count, sizeof *names.at, compare_names);
  FOR_EACH (name, names)
    if (name_matches(folded_name(arena, *name), folded_name(arena, first)))
      add_matches(arena, found, path_join(arena, folder, *name), rest);
}

Paths paths_matching(Arena *arena, const char *folder, const char *pattern) {
  PathList found = {0};
  add_matches(arena, &found, arena_format(arena, "%s", folder), pattern);
  return paths_of(found);
}

Paths paths_in_variable(Arena *arena, const char *variable) {
  PathList paths = {0};
  for (char *path = environment_variable(arena, variable), *end; path; path = end) {
    end = strchr(path, PATH_LIST_SEPARATOR);
    if (end) *end++ = '\0';
    if (*path) PUSH(arena, paths, path);
  }
  return paths_of(paths);
}

char *find_program(Arena *arena, const char *name) {
  Paths directories = paths_in_variable(arena, "PATH");
  FOR_EACH (directory, directories) {
    char *path = path_join(arena, *directory, program_file_name(arena, name));
    if (path_is_program(path)) return path;
  }
  return NULL;
}
