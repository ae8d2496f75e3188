// Reading and writing whole files.
#include "utils/platform/system.h"

#include "utils/bits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BUFFER_BYTES = 1 << 16 };

static bool is_standard(const char *path) { return strcmp(path, "-") == 0; }

// Returns 0 or an errno value. `bytes` is the caller's to free; a stream has no size to ask for.
static int read_to_end(FILE *stream, size_t limit, char **bytes, size_t *size) {
  for (size_t capacity = 0; *size == capacity;) {
    if (*size > limit) return EFBIG;
    capacity = MIN(2 * capacity + FIRST_BUFFER_BYTES, limit + 1);
    char *larger = realloc(*bytes, capacity);
    if (!larger) return ENOMEM;
    *bytes = larger;
    *size += fread(*bytes + *size, 1, capacity - *size, stream);
  }
  return ferror(stream) ? errno : 0;
}

static int read_path(const char *path, size_t limit, char **bytes, size_t *size) {
  if (is_standard(path)) return read_to_end(stdin, limit, bytes, size);
  FileStatus status = file_status(path);
  if (status.kind == FILE_DIRECTORY) return EISDIR;
  if (status.kind == FILE_REGULAR && status.size > limit) return EFBIG;
  FILE *stream = file_open(path, OPEN_TO_READ);
  if (!stream) return errno;
  int cause = read_to_end(stream, limit, bytes, size);
  fclose(stream);
  return cause;
}

bool read_file_up_to(Arena *arena, const char *path, size_t limit, FileData *data, Error *error) {
  char *bytes = NULL;
  size_t size = 0;
  int cause = read_path(path, limit, &bytes, &size);
  if (cause == 0) *data = (FileData){arena_string(arena, bytes, size), size};
  free(bytes);
  if (cause == EFBIG)
    return fail(error, "cannot read %s: it is over the limit of %zu MiB", path, limit >> 20);
  return cause == 0 || fail(error, "cannot read %s: %s", path, strerror(cause));
}

bool read_file(Arena *arena, const char *path, FileData *data, Error *error) {
  return read_file_up_to(arena, path, MAX_FILE_BYTES, data, error);
}

// A file is written as a draft beside its target, and renamed once all the drafts are whole.
typedef struct {
  const FileToWrite *file;
  const char *target, *draft; // NULL for a stream.
} Output;

typedef struct {
  Output *at;
  size_t count;
  Error *error;
} Outputs;

static bool cannot_write(const FileToWrite *file, int cause, Error *error) {
  return fail(error, "cannot write %s: %s", file->path, strerror(cause));
}

static bool write_and_close(FILE *stream, const FileToWrite *file, Error *error) {
  if (!stream) return cannot_write(file, errno, error);
  bool written = file->size == 0 || fwrite(file->bytes, 1, file->size, stream) == file->size;
  written = (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && written;
  return written || cannot_write(file, errno, error);
}

static bool plan_output(Arena *arena, const FileToWrite *file, Output *output, Error *error) {
  *output = (Output){file};
  if (is_standard(file->path)) return true;
  FileStatus status = file_status(file->path);
  if (status.kind == FILE_MISSING && errno != ENOENT) return cannot_write(file, errno, error);
  if (status.kind == FILE_DIRECTORY || !*path_name(file->path))
    return cannot_write(file, EISDIR, error);
  if (status.kind == FILE_STREAM || status.is_descriptor) return true;
  output->target = path_place(arena, file->path); // A link keeps pointing where it did.
  const char *folder = path_directory(arena, output->target);
  output->draft = path_join(arena, folder, arena_format(arena, ".tt-%s.tmp", unique_name(arena)));
  return path_is_directory(folder) || cannot_write(file, ENOENT, error);
}

static bool replace_files(void *data) {
  const Outputs *outputs = data;
  bool succeeded = true;
  for (const Output *output = outputs->at; output < outputs->at + outputs->count; output++)
    if (succeeded && output->draft)
      succeeded = write_and_close(file_open(output->draft, OPEN_NEW), output->file, outputs->error);
  for (const Output *output = outputs->at; output < outputs->at + outputs->count; output++) {
    if (!output->draft) continue;
    if (succeeded && !file_replace(output->draft, output->target))
      succeeded = cannot_write(output->file, errno, outputs->error);
    if (!succeeded) remove_path(output->draft);
  }
  return succeeded;
}

static bool write_stream(const FileToWrite *file, Error *error) {
  FILE *stream = is_standard(file->path) ? stdout : file_open(file->path, OPEN_TO_APPEND);
  return write_and_close(stream, file, error);
}

// Streams come first: they may block for ever, and Ctrl-C must work while they do.
bool write_files(const FileToWrite *files, size_t count, Error *error) {
  Arena arena = {0};
  Outputs outputs = {NEW(&arena, Output, count), count, error};
  bool succeeded = true;
  for (size_t i = 0; i < count && succeeded; i++)
    succeeded = plan_output(&arena, &files[i], &outputs.at[i], error);
  for (size_t i = 0; i < count && succeeded; i++)
    if (!outputs.at[i].draft) succeeded = write_stream(&files[i], error);
  succeeded = succeeded && run_uninterrupted(replace_files, &outputs);
  arena_free(&arena);
  return succeeded;
}

bool write_file(const char *path, const void *bytes, size_t size, Error *error) {
  return write_files(&(FileToWrite){path, bytes, size}, 1, error);
}

bool write_text(const char *path, const char *text, Error *error) {
  return write_file(path, text, strlen(text), error);
}

bool make_directories(const char *path, Error *error) {
  if (path_is_directory(path)) return true;
  Arena arena = {0};
  const char *parent = path_directory(&arena, path);
  bool has_parent = strcmp(parent, path) == 0 || make_directories(parent, error);
  arena_free(&arena);
  if (!has_parent) return false;
  if (directory_create(path, /*is_private=*/false)) return true;
  int cause = errno;
  return path_is_directory(path) ||
         fail(error, "cannot create the directory %s: %s", path, strerror(cause));
}

char *make_temporary_directory(Arena *arena, Error *error) {
  const char *parent = system_temporary_directory(arena);
  char *path = path_join(arena, parent, arena_format(arena, "tt-%s", unique_name(arena)));
  if (directory_create(path, /*is_private=*/true)) return path;
  error_set(error, "cannot create a directory in %s: %s", parent, strerror(errno));
  return NULL;
}
