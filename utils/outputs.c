#include "utils/outputs.h"

#include "utils/platform.h"

#include <string.h>

typedef struct NamedFile {
  const char *flag;     // Null for an input.
  const char *identity; // Null for a device or a pipe, which loses nothing by being shared.
  FileToWrite file;
  bool has_contents;
} NamedFile;

static NamedFile *add_file(Outputs *outputs, const char *flag, const char *path) {
  const char *identity = path_identity(outputs->arena, path, flag ? stdout : stdin);
  PUSH(outputs->arena, outputs->files, (NamedFile){flag, identity, {path}});
  return &LAST(outputs->files);
}

static bool is_standard_output(const NamedFile *named) {
  return named->flag &&
         (!strcmp(named->file.path, "-") || !strcmp(named->file.path, "/dev/stdout"));
}

static const char *describe(Arena *arena, const NamedFile *named) {
  if (is_standard_output(named)) return "standard output";
  if (!strcmp(named->file.path, "-")) return "standard input";
  return arena_format(arena, "%s %s", named->flag ? named->flag : "the input", named->file.path);
}

// Outputs that share standard output follow each other there.
static bool collide(const NamedFile *a, const NamedFile *b) {
  return a != b && a->identity && b->identity && !strcmp(a->identity, b->identity) &&
         !(is_standard_output(a) && is_standard_output(b));
}

static bool check_file(const Outputs *outputs, const NamedFile *output, Error *error) {
  FOR_EACH (other, outputs->files)
    if (collide(output, other))
      return fail(error, "%s would overwrite %s; they are the same file",
                  describe(outputs->arena, output), describe(outputs->arena, other));
  return true;
}

void outputs_protect(Outputs *outputs, const char *input) {
  if (input) add_file(outputs, NULL, input);
}

bool outputs_plan(Outputs *outputs, const char *flag, const char *path, Error *error) {
  return !path || check_file(outputs, add_file(outputs, flag, path), error);
}

static NamedFile *find_planned(const Outputs *outputs, const char *flag, const char *path) {
  FOR_EACH (named, outputs->files)
    if (named->flag && !named->has_contents && !strcmp(named->flag, flag) &&
        !strcmp(named->file.path, path))
      return named;
  return NULL;
}

void outputs_add(Outputs *outputs, const char *flag, const char *path, const void *bytes,
                 size_t size) {
  if (!path) return;
  NamedFile *named = find_planned(outputs, flag, path);
  if (!named) named = add_file(outputs, flag, path);
  named->file = (FileToWrite){path, bytes, size};
  named->has_contents = true;
}

bool outputs_write(const Outputs *outputs, Error *error) {
  VEC(FileToWrite) files = {0};
  FOR_EACH (named, outputs->files) {
    if (!named->has_contents) continue;
    if (!check_file(outputs, named, error)) return false;
    PUSH(outputs->arena, files, named->file);
  }
  return write_files(files.at, (size_t)files.count, error);
}
