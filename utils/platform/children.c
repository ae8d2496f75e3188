// Talking with a child process. Every wait serves all three of its pipes, so neither side can block
// the other however much it writes.
#include "utils/platform/system.h"

#include "utils/bits.h"

#include <string.h>

// How soon we notice Ctrl-C, or the end of a child whose own children keep its pipes open.
enum { CHECK_EVERY_MILLISECONDS = 50 };

struct Child {
  Arena *arena;
  Process *process;
  Pipes pipes;
};

double deadline_after(double seconds) { return seconds > 0 ? monotonic_seconds() + seconds : 0; }

static bool has_passed(double deadline) {
  return deadline != 0 && (was_interrupted() || monotonic_seconds() >= deadline);
}

static size_t waiting_bytes(const Pipe *pipe) { return pipe->bytes.length - pipe->taken; }

// Keeps a long-lived child's buffers from growing with all that ever went through them.
static void drop_taken(Pipe *pipe) {
  size_t waiting = waiting_bytes(pipe);
  if (pipe->taken == 0 || pipe->taken < waiting) return;
  memmove(pipe->bytes.at, pipe->bytes.at + pipe->taken, waiting + 1);
  pipe->bytes.length = waiting;
  pipe->taken = 0;
}

static FileData take_all(Pipe *pipe, Arena *arena) {
  size_t size = waiting_bytes(pipe);
  FileData data = {arena_string(arena, text_string(&pipe->bytes) + pipe->taken, size), size};
  pipe->taken += size;
  drop_taken(pipe);
  return data;
}

// False once nothing more can arrive.
static bool exchange(Child *child, double deadline) {
  if (child->pipes.out.is_closed && child->pipes.err.is_closed) return false;
  double wait = CHECK_EVERY_MILLISECONDS;
  if (deadline != 0) wait = MIN(wait, MAX((deadline - monotonic_seconds()) * 1000 + 1, 0));
  return process_exchange(child->process, &child->pipes, (int)wait) ||
         !process_has_ended(child->process) || process_exchange(child->process, &child->pipes, 0);
}

static Child *start(Arena *arena, const ProcessSpec *spec, Error *error) {
  Process *process = process_start(arena, spec, error);
  if (!process) {
    error_set(error, "cannot run %s: %s", spec->program ? spec->program : "a shell",
              error->message);
    return NULL;
  }
  Child *child = NEW(arena, Child, 1);
  Pipe empty = {.bytes = {.arena = arena}};
  *child = (Child){arena, process, {empty, empty, empty}};
  return child;
}

Child *child_start(Arena *arena, const char *program, const char *const *argv, Error *error) {
  if (program)
    return start(arena, &(ProcessSpec){program, argv, .takes_input = true, .is_contained = true},
                 error);
  error_set(error, "cannot find the program to run as %s", argv[0]);
  return NULL;
}

void child_send(Child *child, const void *bytes, size_t size) {
  drop_taken(&child->pipes.in);
  text_append(&child->pipes.in.bytes, bytes, size);
  process_exchange(child->process, &child->pipes, 0);
}

bool child_receive(Child *child, void *bytes, size_t size, double deadline) {
  Pipe *out = &child->pipes.out;
  while (waiting_bytes(out) < size)
    if (out->is_closed || has_passed(deadline) || !exchange(child, deadline)) return false;
  if (size) memcpy(bytes, out->bytes.at + out->taken, size);
  out->taken += size;
  drop_taken(out);
  return true;
}

FileData child_take_errors(Child *child, Arena *arena) {
  process_exchange(child->process, &child->pipes, 0);
  return take_all(&child->pipes.err, arena);
}

void child_finish(Child *child, double deadline, ProcessResult *result) {
  Pipe *in = &child->pipes.in;
  while (waiting_bytes(in) && !in->is_closed && !has_passed(deadline) && exchange(child, deadline))
    continue;
  process_close_input(child->process);
  in->is_closed = true;
  while (!has_passed(deadline) && exchange(child, deadline)) continue;
  bool has_ended;
  do has_ended = process_has_ended(child->process);
  while (!has_ended && !has_passed(deadline));
  process_exchange(child->process, &child->pipes, 0);
  *result = (ProcessResult){process_release(child->process), !has_ended,
                            take_all(&child->pipes.out, child->arena),
                            take_all(&child->pipes.err, child->arena)};
}

static bool run(Arena *arena, const ProcessSpec *spec, double timeout_seconds,
                ProcessResult *result, Error *error) {
  Child *child = start(arena, spec, error);
  if (child) child_finish(child, deadline_after(timeout_seconds), result);
  return child != NULL;
}

bool run_process(Arena *arena, const char *const *argv, double timeout_seconds,
                 ProcessResult *result, Error *error) {
  ProcessSpec spec = {argv[0], argv, .is_contained = timeout_seconds > 0};
  return run(arena, &spec, timeout_seconds, result, error);
}

bool run_shell_command(Arena *arena, const char *command, double timeout_seconds,
                       ProcessResult *result, Error *error) {
  ProcessSpec spec = {.argv = (const char *[]){command, NULL}, .is_contained = true};
  return run(arena, &spec, timeout_seconds, result, error);
}
