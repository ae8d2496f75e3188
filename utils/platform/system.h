// What posix/ and win32/ each give to the common code beside this file, and what they take from it.
#pragma once

#include "utils/platform.h"
#include "utils/text.h"

#include <stdint.h>

// Files. A call that fails leaves the cause in errno.

typedef enum { FILE_MISSING, FILE_REGULAR, FILE_DIRECTORY, FILE_STREAM } FileKind;

typedef struct {
  FileKind kind;
  uint64_t volume, index; // Together, they tell it from every other file.
  uint64_t size, changed;
  bool is_descriptor; // As /dev/stdout is, even when that is open on a file.
} FileStatus;

// Follows links.
FileStatus file_status(const char *path);
FileStatus stream_status(FILE *stream);

typedef enum { OPEN_TO_READ, OPEN_TO_APPEND, OPEN_NEW } OpenMode;

// In binary mode, and not inherited.
FILE *file_open(const char *path, OpenMode mode);
// Renames the draft in one step, with the permissions of the file that it replaces.
bool file_replace(const char *draft, const char *path);
bool directory_create(const char *path, bool is_private);
char *system_temporary_directory(Arena *arena);
// Of a directory's entries, in no order.
Paths directory_names(Arena *arena, const char *path);
// Another text for each call, in any process.
char *unique_name(Arena *arena);

// Puts off Ctrl-C until `run` has returned.
bool run_uninterrupted(bool (*run)(void *data), void *data);

// Paths

extern const char PATH_SEPARATORS[]; // The first is the one to write.
extern const char PATH_LIST_SEPARATOR;

// The length of what leads an absolute path: "/", "C:\" or "\\server\share\". Else 0, or 2 for
// "C:".
size_t path_root_length(const char *path);
char *link_target(Arena *arena, const char *path); // NULL if it is no link
// As path_resolve, but a missing file is placed where it would be made.
char *path_place(Arena *arena, const char *path);
// The spelling that every name which the system takes for the same has in common.
char *folded_name(Arena *arena, const char *name);

// Processes

typedef struct Process Process;

typedef struct {
  const char *program; // NULL for the shell, with argv[0] as its command.
  const char *const *argv;
  bool takes_input;
  bool is_contained; // What it starts must end with it, or with us.
} ProcessSpec;

typedef struct {
  Text bytes;
  size_t taken;
  bool is_closed;
} Pipe;

typedef struct {
  Pipe in, out, err;
} Pipes;

enum { PIPE_CHUNK_BYTES = 1 << 16 };

// The message of a failure is only the cause.
Process *process_start(Arena *arena, const ProcessSpec *spec, Error *error);
// Waits until a pipe is ready, and moves a chunk through each one that is. False if none was.
bool process_exchange(Process *process, Pipes *pipes, int milliseconds);
void process_close_input(Process *process);
// Whether it has ended, after a wait of about a millisecond at most.
bool process_has_ended(Process *process);
// Kills whatever is left, frees its handles, and returns its status.
int process_release(Process *process);

// Threads

enum { THREAD_STACK_BYTES = 8 << 20 };
