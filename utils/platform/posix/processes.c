// Child processes, on POSIX.
//
// A contained child joins the process group of a keeper: a shell that waits for the end of its
// input, and then kills its group. Only we hold that input open, so it ends however we do.
#include "utils/platform/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128, NO_FILE = -1, NEW_GROUP = 0, OUR_GROUP = -1, STREAMS = 3 };

static const char SHELL[] = "/bin/sh";

struct Process {
  pid_t id, keeper;
  int files[STREAMS]; // Our ends of its standard streams.
  int lifeline;
  bool has_ended;
  int status;
};

static void close_file(int *file) {
  if (*file != NO_FILE) close(*file);
  *file = NO_FILE;
}

// These return 0 or an errno value.
static int spawn(const char *program, const char *const *argv, const int files[STREAMS],
                 pid_t group, pid_t *id) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes, group == OUR_GROUP ? 0 : POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < STREAMS; i++)
    if (files[i] == NO_FILE) posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
    else posix_spawn_file_actions_adddup2(&actions, files[i], i);
  int cause = posix_spawnp(id, program, &actions, &attributes, (char *const *)argv, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) *id = 0;
  return cause;
}

static int start_keeper(Process *process) {
  const char *const argv[] = {SHELL, "-c", "read line; kill -KILL 0", NULL};
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return errno;
  process->lifeline = ends[1];
  int cause = spawn(SHELL, argv, (int[]){ends[0], NO_FILE, NO_FILE}, NEW_GROUP, &process->keeper);
  close(ends[0]);
  return cause;
}

// The input is a socket, since writing to a closed pipe would send our whole process a signal.
static int connect_stream(int stream, int *ours, int *theirs) {
  int ends[2];
  if (stream == STDIN_FILENO ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0
                             : pipe2(ends, O_CLOEXEC) != 0)
    return errno;
  *ours = ends[0];
  *theirs = ends[1];
  return 0;
}

Process *process_start(Arena *arena, const ProcessSpec *spec, Error *error) {
  const char *const shell_argv[] = {SHELL, "-c", spec->argv[0], NULL};
  Process *process = NEW(arena, Process, 1);
  *process = (Process){.files = {NO_FILE, NO_FILE, NO_FILE}, .lifeline = NO_FILE};
  int theirs[] = {NO_FILE, NO_FILE, NO_FILE};
  int cause = spec->is_contained ? start_keeper(process) : 0;
  for (int i = spec->takes_input ? STDIN_FILENO : STDOUT_FILENO; i < STREAMS && !cause; i++)
    cause = connect_stream(i, &process->files[i], &theirs[i]);
  if (!cause)
    cause = spawn(spec->program ? spec->program : SHELL, spec->program ? spec->argv : shell_argv,
                  theirs, process->keeper ? process->keeper : OUR_GROUP, &process->id);
  for (int i = 0; i < STREAMS; i++) close_file(&theirs[i]);
  if (!cause) return process;
  process_release(process);
  error_set(error, "%s", strerror(cause));
  return NULL;
}

static bool may_try_again(void) { return errno == EINTR || errno == EAGAIN; }

static void send_chunk(int file, Pipe *pipe) {
  ssize_t count = send(file, pipe->bytes.at + pipe->taken, pipe->bytes.length - pipe->taken,
                       MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) pipe->taken += (size_t)count;
  else pipe->is_closed = !may_try_again();
}

static void receive_chunk(int file, Pipe *pipe) {
  char chunk[PIPE_CHUNK_BYTES];
  ssize_t count = read(file, chunk, sizeof chunk);
  if (count > 0) text_append(&pipe->bytes, chunk, (size_t)count);
  else pipe->is_closed = count == 0 || !may_try_again();
}

bool process_exchange(Process *process, Pipes *pipes, int milliseconds) {
  bool has_input = !pipes->in.is_closed && pipes->in.taken < pipes->in.bytes.length;
  struct pollfd files[] = {{has_input ? process->files[0] : NO_FILE, POLLOUT},
                           {pipes->out.is_closed ? NO_FILE : process->files[1], POLLIN},
                           {pipes->err.is_closed ? NO_FILE : process->files[2], POLLIN}};
  if (poll(files, STREAMS, milliseconds) <= 0) return false;
  if (files[0].revents) send_chunk(files[0].fd, &pipes->in);
  if (files[1].revents) receive_chunk(files[1].fd, &pipes->out);
  if (files[2].revents) receive_chunk(files[2].fd, &pipes->err);
  return true;
}

void process_close_input(Process *process) { close_file(&process->files[STDIN_FILENO]); }

static bool reap(pid_t id, int *status, int options) {
  pid_t ended;
  do ended = waitpid(id, status, options);
  while (ended < 0 && errno == EINTR);
  return ended != 0;
}

bool process_has_ended(Process *process) {
  enum { PAUSE_NANOSECONDS = 100000 };
  if (!process->has_ended) process->has_ended = reap(process->id, &process->status, WNOHANG);
  if (!process->has_ended) nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
  return process->has_ended;
}

int process_release(Process *process) {
  if (process->keeper) {
    kill(-process->keeper, SIGKILL);
    reap(process->keeper, NULL, 0);
  }
  if (process->id && !process->has_ended) {
    kill(process->id, SIGKILL);
    reap(process->id, &process->status, 0);
  }
  close_file(&process->lifeline);
  for (int i = 0; i < STREAMS; i++) close_file(&process->files[i]);
  int status = process->status;
  return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

const char *process_status_text(Arena *arena, int status) {
  int number = status - SIGNAL_STATUS_BASE;
  if (number <= 0 || number >= NSIG) return arena_format(arena, "exit status %d", status);
  return arena_format(arena, "signal %d (%s)", number, strsignal(number));
}

const char *shell_quote(Arena *arena, const char *word) {
  if (*word && !strpbrk(word, " \t\n'\"\\$`*?[](){}<>|&;#~!")) return word;
  Text quoted = {.arena = arena};
  for (const char *c = word; *c; c++)
    if (*c == '\'') text_format(&quoted, "'\\''");
    else text_append(&quoted, c, 1);
  return arena_format(arena, "'%s'", text_string(&quoted));
}
