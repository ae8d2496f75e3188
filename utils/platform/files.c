// Reading and writing files, on POSIX.
#include "utils/platform.h"

#include "utils/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_BUFFER_BYTES = 1 << 16 };

// Returns 0 or an errno value. `bytes` is the caller's to free; a stream has no size to ask for.
static int read_to_end(int file, size_t limit, char **bytes, size_t *size) {
  size_t capacity = 0;
  for (;;) {
    if (*size > limit) return EFBIG;
    if (*size == capacity) {
      capacity = MIN(2 * capacity + FIRST_BUFFER_BYTES, limit + 1);
      char *larger = realloc(*bytes, capacity);
      if (!larger) return ENOMEM;
      *bytes = larger;
    }
    ssize_t count = read(file, *bytes + *size, capacity - *size);
    if (count == 0) return 0;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) *size += (size_t)count;
  }
}

bool read_file_up_to(Arena *arena, const char *path, size_t limit, FileData *data, Error *error) {
  bool standard = strcmp(path, "-") == 0;
  int file = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return fail(error, "cannot read %s: %s", path, strerror(errno));
  struct stat status;
  char *bytes = NULL;
  size_t size = 0;
  bool is_known_large =
      fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > limit;
  int cause = is_known_large ? EFBIG : read_to_end(file, limit, &bytes, &size);
  if (!standard) close(file);
  if (cause == 0) *data = (FileData){arena_string(arena, bytes, size), size};
  free(bytes);
  if (cause == EFBIG)
    return fail(error, "cannot read %s: it is over the limit of %zu MiB", path, limit >> 20);
  return cause == 0 || fail(error, "cannot read %s: %s", path, strerror(cause));
}

bool read_file(Arena *arena, const char *path, FileData *data, Error *error) {
  return read_file_up_to(arena, path, MAX_FILE_BYTES, data, error);
}

// These leave the cause of a failure in errno.
static bool write_and_close(FILE *stream, const void *bytes, size_t size) {
  if (!stream) return false;
  bool written = size == 0 || fwrite(bytes, 1, size, stream) == size;
  return (stream == stdout ? fflush(stream) : fclose(stream)) == 0 && written;
}

static bool replace_file(Arena *arena, const char *path, const void *bytes, size_t size) {
  const char *target = path_resolve(arena, path); // a link keeps pointing where it did
  if (!target) target = path;
  const char *draft = arena_format(arena, "%s/.tt-%d-%lx.tmp", path_directory(arena, target),
                                   (int)getpid(), (unsigned long)pthread_self());
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before); // so that Ctrl-C leaves no draft behind
  unlink(draft);
  struct stat old;
  bool replaced = write_and_close(fopen(draft, "wbxe"), bytes, size) &&
                  (stat(target, &old) != 0 || chmod(draft, old.st_mode & ACCESSPERMS) == 0) &&
                  rename(draft, target) == 0;
  int cause = errno;
  if (!replaced) unlink(draft);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  errno = cause;
  return replaced;
}

static bool is_stream(const char *path) {
  struct stat status;
  if (strncmp(path, "/dev/std", strlen("/dev/std")) == 0) return true;
  if (strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0) return true;
  return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool write_file(const char *path, const void *bytes, size_t size, Error *error) {
  Arena arena = {0};
  bool written;
  if (strcmp(path, "-") == 0) written = write_and_close(stdout, bytes, size);
  else if (is_stream(path)) written = write_and_close(fopen(path, "abe"), bytes, size);
  else written = replace_file(&arena, path, bytes, size);
  if (!written) error_set(error, "cannot write %s: %s", path, strerror(errno));
  arena_free(&arena);
  return written;
}

bool write_text(const char *path, const char *text, Error *error) {
  return write_file(path, text, strlen(text), error);
}

bool output_takes_color(void) { return isatty(STDOUT_FILENO) && !getenv("NO_COLOR"); }

bool make_directories(const char *path, Error *error) {
  if (path_is_directory(path)) return true;
  Arena arena = {0};
  const char *parent = path_directory(&arena, path);
  bool has_parent = strcmp(parent, path) == 0 || make_directories(parent, error);
  arena_free(&arena);
  if (!has_parent) return false;
  if (mkdir(path, ACCESSPERMS) == 0) return true;
  int cause = errno;
  return path_is_directory(path) ||
         fail(error, "cannot create the directory %s: %s", path, strerror(cause));
}

char *make_temporary_directory(Arena *arena, Error *error) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  char *path = mkdtemp(path_join(arena, parent, "tt-XXXXXX"));
  if (!path) error_set(error, "cannot create a directory in %s: %s", parent, strerror(errno));
  return path;
}

void remove_path(const char *path) { (void)remove(path); }
