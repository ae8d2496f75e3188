// Work in a copy of this process.
#include "utils/platform.h"

#include "utils/bits.h"
#include "utils/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { CHUNK_BYTES = 1 << 16, SIGNAL_STATUS_BASE = 128 };

// As poll() wants it: -1 without a deadline.
static int milliseconds_until(double deadline) {
  if (deadline == 0) return -1;
  double left = (deadline - monotonic_seconds()) * 1000;
  return left <= 0 || was_interrupted() ? 0 : (int)MIN(left + 1, INT_MAX);
}

// Appends what one read gives, and returns its count: 0 at the end, negative on failure.
static ssize_t read_more(int file, Text *text) {
  char chunk[CHUNK_BYTES];
  ssize_t count;
  do count = read(file, chunk, sizeof chunk);
  while (count < 0 && errno == EINTR);
  text_append(text, chunk, count > 0 ? (size_t)count : 0);
  return count;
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
