// The POSIX implementation of utils/platform.h.
#include "utils/platform.h"

#include "utils/bits.h"
#include "utils/text.h"
#include "utils/vec.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { CHUNK_BYTES = 1 << 16, SIGNAL_STATUS_BASE = 128, THREAD_STACK_BYTES = 8 << 20 };

// Files

// Appends what one read gives, and returns its count: 0 at the end, negative on failure.
static ssize_t read_more(int file, Text *text) {
  char chunk[CHUNK_BYTES];
  ssize_t count;
  do count = read(file, chunk, sizeof chunk);
  while (count < 0 && errno == EINTR);
  text_append(text, chunk, count > 0 ? (size_t)count : 0);
  return count;
}

// Returns 0 or an errno value. `bytes` is the caller's to free; a stream has no size to ask for.
static int read_to_end(int file, size_t limit, char **bytes, size_t *size) {
  size_t capacity = 0;
  for (;;) {
    if (*size > limit) return EFBIG;
    if (*size == capacity) {
      capacity = MIN(2 * capacity + CHUNK_BYTES, limit + 1);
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

// Paths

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

char *own_program_path(Arena *arena) { return path_resolve(arena, "/proc/self/exe"); }

// Processes

void prepare_process(void) {
  enum { STACK_BYTES = 120 << 20 }; // Linux leaves at least 128 MiB of addresses below the stack
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  struct rlimit stack;
  if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur >= STACK_BYTES) return;
  stack.rlim_cur = MIN(stack.rlim_max, STACK_BYTES);
  setrlimit(RLIMIT_STACK, &stack);
}

#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
void prefer_large_pages(void) {
  enum { LARGE_PAGE_BYTES = 2 << 20, HEAP_BYTES = 8 * LARGE_PAGE_BYTES };
  // Nothing is mapped apart, and what is freed stays in the heap.
  if (!mallopt(M_MMAP_THRESHOLD, 2 * HEAP_BYTES) || !mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES))
    return;
  static char *volatile filler;
  filler = malloc(LARGE_PAGE_BYTES + HEAP_BYTES);
  if (!filler) return;
  size_t before_boundary = LARGE_PAGE_BYTES - (uintptr_t)filler % LARGE_PAGE_BYTES;
  madvise(filler + before_boundary, HEAP_BYTES, MADV_HUGEPAGE);
  // What comes before the first large page is kept out of use, and the rest goes back.
  char *shrunk = realloc(filler, before_boundary);
  if (shrunk) filler = shrunk;
}
#else
void prefer_large_pages(void) {}
#endif

// A signal handler can reach nothing but a global.
static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) { interrupted = number; }

void catch_interrupts(void) {
  signal(SIGINT, note_interrupt);
  signal(SIGTERM, note_interrupt);
}

bool was_interrupted(void) { return interrupted != 0; }

typedef struct {
  const char *const *argv;
  pid_t group; // 0 for ours
} Program;

static int spawn(const void *what, int out, int err, pid_t *child) {
  const Program *program = what;
  const char *const *argv = program->argv;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setpgroup(&attributes, program->group);
  posix_spawnattr_setflags(&attributes, program->group ? POSIX_SPAWN_SETPGROUP : 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  int cause = posix_spawnp(child, argv[0], &actions, &attributes, (char *const *)argv, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

// As poll() wants it: -1 without a deadline.
static int milliseconds_until(double deadline) {
  if (deadline == 0) return -1;
  double left = (deadline - monotonic_seconds()) * 1000;
  return left <= 0 || interrupted ? 0 : (int)MIN(left + 1, INT_MAX);
}

static void collect_output(Arena *arena, int out, int err, double deadline, ProcessResult *result) {
  struct pollfd pipes[] = {{.fd = out, .events = POLLIN}, {.fd = err, .events = POLLIN}};
  Text texts[] = {{.arena = arena}, {.arena = arena}};
  for (int i = 0; i < COUNT_OF(texts); i++) text_append(&texts[i], "", 0);
  while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && milliseconds_until(deadline) != 0) {
    if (poll(pipes, COUNT_OF(pipes), milliseconds_until(deadline)) <= 0) continue;
    for (int i = 0; i < COUNT_OF(pipes); i++)
      if (pipes[i].revents && read_more(pipes[i].fd, &texts[i]) <= 0) pipes[i].fd = -1;
  }
  result->out = (FileData){texts[0].at, texts[0].length};
  result->err = (FileData){texts[1].at, texts[1].length};
}

static void await_exit(pid_t child, double deadline, ProcessResult *result) {
  enum { EXIT_POLL_NANOSECONDS = 200000 };
  int status = 0;
  for (;;) {
    bool may_block = deadline == 0 || result->timed_out;
    pid_t ended = waitpid(child, &status, may_block ? 0 : WNOHANG);
    if (ended == child || (ended < 0 && errno != EINTR)) break;
    result->timed_out = milliseconds_until(deadline) == 0;
    if (result->timed_out) kill(child, SIGKILL);
    else nanosleep(&(struct timespec){.tv_nsec = EXIT_POLL_NANOSECONDS}, NULL);
  }
  result->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

// Starts a child that writes to these files, and returns 0 or an errno value.
typedef int Starter(const void *what, int out, int err, pid_t *child);

static int start_and_await(Arena *arena, Starter *start, const void *what, double timeout_seconds,
                           ProcessResult *result) {
  *result = (ProcessResult){0};
  int out[] = {-1, -1};
  int err[] = {-1, -1};
  pid_t child = 0;
  bool piped = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
  int cause = piped ? start(what, out[1], err[1], &child) : errno;
  if (out[1] >= 0) close(out[1]);
  if (err[1] >= 0) close(err[1]);
  if (cause == 0) {
    double deadline = timeout_seconds > 0 ? monotonic_seconds() + timeout_seconds : 0;
    collect_output(arena, out[0], err[0], deadline, result);
    await_exit(child, deadline, result);
  }
  if (out[0] >= 0) close(out[0]);
  if (err[0] >= 0) close(err[0]);
  return cause;
}

bool run_process(Arena *arena, const char *const *argv, double timeout_seconds,
                 ProcessResult *result, Error *error) {
  int cause = start_and_await(arena, spawn, &(Program){argv}, timeout_seconds, result);
  return cause == 0 || fail(error, "cannot run %s: %s", argv[0], strerror(cause));
}

// The leader of a new process group. It kills the group once the lifeline's writing end is closed,
// which happens however we end.
static pid_t start_keeper(const int lifeline[2]) {
  pid_t keeper = fork();
  if (keeper > 0) setpgid(keeper, keeper);
  if (keeper != 0) return keeper;
  setpgid(0, 0);
  close(lifeline[1]);
  while (read(lifeline[0], &(char){0}, 1) < 0 && errno == EINTR) continue;
  kill(-getpid(), SIGKILL);
  _exit(EXIT_FAILURE);
}

bool run_shell_command(Arena *arena, const char *command, double timeout_seconds,
                       ProcessResult *result, Error *error) {
  const char *const argv[] = {"/bin/sh", "-c", command, NULL};
  int lifeline[2];
  if (pipe2(lifeline, O_CLOEXEC) != 0)
    return fail(error, "cannot run a shell: %s", strerror(errno));
  pid_t keeper = start_keeper(lifeline);
  int cause =
      keeper < 0 ? errno
                 : start_and_await(arena, spawn, &(Program){argv, keeper}, timeout_seconds, result);
  close(lifeline[0]);
  close(lifeline[1]);
  if (keeper > 0) waitpid(keeper, NULL, 0);
  return cause == 0 || fail(error, "cannot run a shell: %s", strerror(cause));
}

// A crash is expected here, so it leaves no core file and meets no handler. A child that hangs must
// not outlive a parent that is killed.
static int fork_work(const void *what, int out, int err, pid_t *child) {
  const ChildWork *work = what;
  fflush(NULL);
  *child = fork();
  if (*child != 0) return *child < 0 ? errno : 0;
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  static const int SIGNALS[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  for (int i = 0; i < COUNT_OF(SIGNALS); i++) signal(SIGNALS[i], SIG_DFL);
  dup2(err, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  FILE *stream = fdopen(out, "w");
  if (stream) work->run(work->data, work->report, stream);
  fflush(NULL);
  _exit(stream ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool run_in_child(Arena *arena, const ChildWork *work, ProcessResult *result, Error *error) {
  ChildWork shared = *work;
  size_t size = work->report_size;
  shared.report = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared.report == MAP_FAILED) return fail(error, "cannot share memory: %s", strerror(errno));
  memcpy(shared.report, work->report, size);
  int cause = start_and_await(arena, fork_work, &shared, work->timeout_seconds, result);
  memcpy(work->report, shared.report, size);
  munmap(shared.report, size);
  return cause == 0 || fail(error, "cannot start a process: %s", strerror(cause));
}

const char *process_status_text(Arena *arena, int status) {
  int number = status - SIGNAL_STATUS_BASE;
  if (number <= 0 || number >= NSIG) return arena_format(arena, "exit status %d", status);
  return arena_format(arena, "signal %d (%s)", number, strsignal(number));
}

// Libraries

const char *const CUDA_DRIVER_LIBRARY = "libcuda.so.1";

Library *library_open(const char *name, Error *error) {
  Library *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) error_set(error, "%s", dlerror());
  return library;
}

LibraryFunction library_function(Library *library, const char *name) {
  union {
    void *address;
    LibraryFunction function;
  } symbol = {dlsym(library, name)};
  return symbol.function;
}

void library_close(Library *library) { dlclose(library); }

// Threads

struct Thread {
  pthread_t handle;
  void (*run)(void *data);
  void *data;
};

struct Semaphore {
  sem_t handle;
};

int processor_count(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

double monotonic_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void *thread_main(void *data) {
  Thread *thread = data;
  thread->run(thread->data);
  return NULL;
}

Thread *thread_start(void (*run)(void *data), void *data) {
  Thread *thread = malloc(sizeof *thread);
  if (!thread) return NULL;
  *thread = (Thread){.run = run, .data = data};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
  int cause = pthread_create(&thread->handle, &attributes, thread_main, thread);
  pthread_attr_destroy(&attributes);
  if (cause == 0) return thread;
  free(thread);
  return NULL;
}

void thread_join(Thread *thread) {
  pthread_join(thread->handle, NULL);
  free(thread);
}

typedef struct {
  atomic_size_t next;
  size_t count;
  void (*run)(void *data, size_t i);
  void *data;
} Loop;

static void run_iterations(void *data) {
  Loop *loop = data;
  for (size_t i = loop->next++; i < loop->count; i = loop->next++) loop->run(loop->data, i);
}

void parallel_for(size_t count, int threads, void (*run)(void *data, size_t i), void *data) {
  Loop loop = {.count = count, .run = run, .data = data};
  Arena arena = {0};
  VEC(Thread *) helpers = {0};
  for (int i = 1; i < threads && (size_t)i < count; i++) {
    Thread *helper = thread_start(run_iterations, &loop);
    if (helper) PUSH(&arena, helpers, helper);
  }
  run_iterations(&loop);
  FOR_EACH (helper, helpers) thread_join(*helper);
  arena_free(&arena);
}

Semaphore *semaphore_create(Arena *arena, int count) {
  Semaphore *semaphore = NEW(arena, Semaphore, 1);
  sem_init(&semaphore->handle, 0, (unsigned)count);
  return semaphore;
}

void semaphore_acquire(Semaphore *semaphore) {
  while (sem_wait(&semaphore->handle) != 0 && errno == EINTR) continue;
}

void semaphore_release(Semaphore *semaphore) { sem_post(&semaphore->handle); }

// Address space

void *pages_reserve(size_t size) {
  void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

bool pages_commit(void *start, size_t size) {
  return mprotect(start, size, PROT_READ | PROT_WRITE) == 0;
}

void pages_release(void *reservation, size_t size) { munmap(reservation, size); }
