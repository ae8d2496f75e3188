// Files and directories, on POSIX.
#include "utils/platform/system.h"

#include "utils/vec.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static FileStatus status_of(const struct stat *status, bool is_descriptor) {
  FileKind kind = S_ISDIR(status->st_mode)   ? FILE_DIRECTORY
                  : S_ISREG(status->st_mode) ? FILE_REGULAR
                                             : FILE_STREAM;
  return (FileStatus){kind,
                      status->st_dev,
                      status->st_ino,
                      (uint64_t)status->st_size,
                      (uint64_t)status->st_ctime,
                      is_descriptor};
}

FileStatus file_status(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return (FileStatus){FILE_MISSING};
  return status_of(&status, starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/"));
}

FileStatus stream_status(FILE *stream) {
  struct stat status;
  return fstat(fileno(stream), &status) == 0 ? status_of(&status, true) : (FileStatus){FILE_STREAM};
}

FILE *file_open(const char *path, OpenMode mode) {
  static const char *const MODES[] = {
      [OPEN_TO_READ] = "rbe", [OPEN_TO_APPEND] = "abe", [OPEN_NEW] = "wbxe"};
  return fopen(path, MODES[mode]);
}

bool file_replace(const char *draft, const char *path) {
  struct stat old;
  return (stat(path, &old) != 0 || chmod(draft, old.st_mode & ACCESSPERMS) == 0) &&
         rename(draft, path) == 0;
}

void remove_path(const char *path) { (void)remove(path); }

bool directory_create(const char *path, bool is_private) {
  return mkdir(path, is_private ? S_IRWXU : ACCESSPERMS) == 0;
}

char *system_temporary_directory(Arena *arena) {
  char *chosen = environment_variable(arena, "TMPDIR");
  return chosen ? chosen : arena_format(arena, "/tmp");
}

Paths directory_names(Arena *arena, const char *path) {
  VEC(char *) names = {0};
  DIR *directory = opendir(path);
  if (!directory) return (Paths){0};
  for (const struct dirent *entry; (entry = readdir(directory));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      PUSH(arena, names, arena_format(arena, "%s", entry->d_name));
  closedir(directory);
  return (Paths){names.at, (size_t)names.count};
}

char *unique_name(Arena *arena) {
  uint64_t random = 0;
  if (getentropy(&random, sizeof random) != 0) random = (uint64_t)(monotonic_seconds() * 1e9);
  return arena_format(arena, "%" PRIx64, random);
}

bool run_uninterrupted(bool (*run)(void *data), void *data) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  bool result = run(data);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return result;
}

bool output_takes_color(void) { return isatty(STDOUT_FILENO) && !getenv("NO_COLOR"); }
