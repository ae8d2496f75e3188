// Everything that differs between operating systems: files, paths, processes, libraries, threads
// and address space. Returned strings and arrays live in the arena that was passed. Paths,
// arguments and variables are UTF-8 on Windows too. platform/ holds what is common, and
// platform/posix and platform/win32 the rest.
#pragma once

#include "utils/arena.h"
#include "utils/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

// Files

// A NUL follows the last byte, so that text can be used as a string.
typedef struct {
  char *at;
  size_t size;
} FileData;

enum { MAX_FILE_BYTES = 256 << 20 };

// The path "-" is standard input. A file over the limit is an error.
bool read_file_up_to(Arena *arena, const char *path, size_t limit, FileData *data, Error *error);
bool read_file(Arena *arena, const char *path, FileData *data, Error *error);

// Replaces the file in one step, so that a failure leaves the old one whole. The path "-" is
// standard output; a device or a pipe is written in place.
bool write_file(const char *path, const void *bytes, size_t size, Error *error);
bool write_text(const char *path, const char *text, Error *error);

typedef struct {
  const char *path;
  const void *bytes;
  size_t size;
} FileToWrite;

// As write_file, but no file is replaced until all are written out in full.
bool write_files(const FileToWrite *files, size_t count, Error *error);

// Whether standard output is a terminal, and NO_COLOR is not set.
bool output_takes_color(void);

// Creates missing parents too.
bool make_directories(const char *path, Error *error);

// A new, private directory under the system's temporary one; NULL on failure.
char *make_temporary_directory(Arena *arena, Error *error);

// Removes a file or an empty directory, if it can.
void remove_path(const char *path);

// Paths

typedef struct {
  char **at;
  size_t count;
} Paths;

char *path_join(Arena *arena, const char *directory, const char *name);
char *path_directory(Arena *arena, const char *path); // "." for a bare name
const char *path_name(const char *path);              // the last component, within `path`
bool path_is_absolute(const char *path);
char *path_resolve(Arena *arena, const char *path); // absolute, without links; NULL if missing
bool path_is_file(const char *path);
// Whether what is written there goes after what was, as with a pipe, "-" or /dev/stdout.
bool path_is_stream(const char *path);
bool path_is_directory(const char *path);
bool path_is_program(const char *path);
// The same text for any two names of one file, even one that is yet to be made. "-" names the file
// behind `standard`, which is stdin or stdout. NULL for a device or a pipe.
char *path_identity(Arena *arena, const char *path, FILE *standard);
// A name that changes whenever the file does; NULL if it is missing or has fewer bytes than
// `least`.
char *path_stamp(Arena *arena, const char *path, size_t least);
// What lies under the folder, sorted. The pattern has / between its names and * as its wildcard.
Paths paths_matching(Arena *arena, const char *folder, const char *pattern);
char *user_cache_directory(Arena *arena);                    // NULL if unknown
Paths paths_in_variable(Arena *arena, const char *variable); // a list such as PATH, split
char *find_program(Arena *arena, const char *name);          // on PATH; NULL if missing
char *program_file_name(Arena *arena, const char *name);     // with .exe on Windows
char *own_program(Arena *arena);                             // the running one; NULL if unknown

char *environment_variable(Arena *arena, const char *name); // NULL if unset or empty

// Processes

// For a tool's start. A closed pipe or a quota then fails a write rather than ending the process,
// the stack has room to follow the longest chain of values that a module can hold, the standard
// streams pass bytes unchanged, and the arguments are UTF-8.
void prepare_process(int *argc, char ***argv);

typedef struct {
  int status; // the exit status; else 128 plus the signal, or the exception code, that ended it
  bool timed_out;
  FileData out, err;
} ProcessResult;

// Runs argv[0] (found on PATH; no shell) with the NULL-terminated `argv` and an empty standard
// input. A timeout of 0 is none; any other also ends what the process started. Fails only if the
// process could not be started.
bool run_process(Arena *arena, const char *const *argv, double timeout_seconds,
                 ProcessResult *result, Error *error);

// The same for a command of the system's shell. Nothing that it starts outlives it, or us.
bool run_shell_command(Arena *arena, const char *command, double timeout_seconds,
                       ProcessResult *result, Error *error);

// The word as that shell must be given it, to pass it on unchanged.
const char *shell_quote(Arena *arena, const char *word);

// A process to talk with over its standard streams. Nothing that it starts outlives it, or us.
typedef struct Child Child;

// A time of monotonic_seconds(). A deadline of 0 is none, and is what 0 seconds give.
double deadline_after(double seconds);

// argv[0] is the name that `program` sees itself started under. NULL on failure.
Child *child_start(Arena *arena, const char *program, const char *const *argv, Error *error);
// Never blocks: the bytes go to its standard input during the waits below.
void child_send(Child *child, const void *bytes, size_t size);
// Waits for exactly `size` bytes of its standard output. False if it ends or the deadline passes.
bool child_receive(Child *child, void *bytes, size_t size, double deadline);
// What has arrived from its standard error since the last call.
FileData child_take_errors(Child *child, Arena *arena);
// Closes its input and waits for its end, or kills it at the deadline. The result has the output
// that was not yet taken. Every child must be finished, once.
void child_finish(Child *child, double deadline, ProcessResult *result);

// For the start of a child that answers requests, and may crash: a crash then leaves no core file
// and opens no dialog. Returns what was standard output, or NULL on failure. Whatever else is
// printed goes to standard error, and so cannot be taken for an answer.
FILE *become_worker(void);

// "exit status 1", "signal 11 (Segmentation fault)" or "exception 0xC0000005 (access violation)".
const char *process_status_text(Arena *arena, int status);

// From now on, Ctrl-C or a request to end only sets a flag, and cuts short the wait for a process
// that has a timeout.
void catch_interrupts(void);
bool was_interrupted(void);

// Libraries

typedef struct Library Library;
typedef void (*LibraryFunction)(void);

extern const char *const CUDA_DRIVER_LIBRARY;

Library *library_open(const char *name, Error *error);                // NULL on failure
LibraryFunction library_function(Library *library, const char *name); // NULL if missing
void library_close(Library *library);

// Threads

typedef struct Thread Thread;
typedef struct Semaphore Semaphore;

int processor_count(void); // those that this process may use
double monotonic_seconds(void);

Thread *thread_start(void (*run)(void *data), void *data); // NULL on failure
void thread_join(Thread *thread);                          // also frees it

// Calls run(data, i) for each i below `count` on up to `threads` threads, this one among them.
void parallel_for(size_t count, int threads, void (*run)(void *data, size_t i), void *data);

// With a count of 1, a semaphore is a lock.
Semaphore *semaphore_create(Arena *arena, int count);
void semaphore_acquire(Semaphore *semaphore);
void semaphore_release(Semaphore *semaphore);

// Address space

// Reserved addresses cost no memory, and cannot be used until committed; then they read as zero.
// Addresses and sizes are multiples of PAGE_BYTES from the start of the reservation.
enum { PAGE_BYTES = 1 << 16 };

void *pages_reserve(size_t size); // NULL on failure
bool pages_commit(void *start, size_t size);
void pages_release(void *reservation, size_t size);

// For a program that compiles one kernel at a time: asks that the next few megabytes of the heap be
// in large pages, and serve every thread. Faulting them in one by one takes a tenth of a small
// kernel's compile time.
void prefer_large_pages(void);

// Processors

// Compiles a function a second time with AVX2, which is chosen at start-up where the host has it.
#if defined(__x86_64__) && defined(__linux__)
#define FOR_WIDER_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define FOR_WIDER_VECTORS
#endif
