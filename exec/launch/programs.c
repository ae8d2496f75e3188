// Two ways to run a grid: side by side, checked afterwards, and in turns.
//
// In turns, a program that spins is suspended. Its state is on the host's stack, so the next
// program gets a thread of its own; the threads form a ring in which only one runs at a time.
#include "exec/launch/programs.h"

#include "utils/bits.h"
#include "utils/platform.h"
#include "utils/vec.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
  MAX_PROGRAMS = 1 << 24,
  POLLS_PER_TURN = 1024,
  STEPS_PER_POLL = 16,  // what a round of spinning is charged against the step limit
  MAX_SUSPENDED = 1024, // about as many blocks as a large GPU keeps resident
  MAX_THREADS = 32,     // each costs two bitmaps of all memory
};

typedef struct {
  uint64_t program;
  const char *text;
  size_t size;
} Printed;

typedef struct Runner {
  Worker worker; // first, so that a Worker is its Runner
  Arena arena;
  void *state;
  uint64_t program;
  bool failed;
  VEC(Printed) printed; // side by side
  int polls;            // in turns, as is the rest
  struct Runner *previous, *next;
  Semaphore *turn;
  Thread *thread;
} Runner;

struct Schedule {
  const Launch *launch;
  const Executor *executor;
  Arena arena;
  VEC(Runner *) runners;
  bool side_by_side;
  atomic_uint_fast64_t next_program;
  atomic_bool stopped;
  uint64_t polls; // since a program last ended
  Semaphore *finished;
};

static Runner *add_runner(Schedule *schedule) {
  Runner *runner = NEW(&schedule->arena, Runner, 1);
  runner->worker.schedule = schedule;
  runner->worker.memory = memory_view(&runner->arena, schedule->launch->memory);
  PUSH(&schedule->arena, schedule->runners, runner);
  return runner;
}

static void free_schedule(Schedule *schedule) {
  FOR_EACH (entry, schedule->runners) {
    Runner *runner = *entry;
    const MemoryView *view = &runner->worker.memory;
    if (runner->state && schedule->executor->destroy_state)
      schedule->executor->destroy_state(runner->state);
    for (uint64_t slot = 0; slot < view->window_count; slot++) {
      free(view->windows[slot].touched[ACCESS_READ]);
      free(view->windows[slot].touched[ACCESS_WRITE]);
    }
    arena_free(&runner->arena);
  }
  arena_free(&schedule->arena);
}

// Programs are taken in order and a taken one is finished, so none before a failed one is skipped.
static void take_programs(Runner *runner) {
  Worker *worker = &runner->worker;
  Schedule *schedule = worker->schedule;
  const Executor *executor = schedule->executor;
  const uint32_t *grid = schedule->launch->grid;
  while (!schedule->stopped) {
    uint64_t program = schedule->next_program++;
    if (program >= launch_program_count(schedule->launch)) return;
    runner->program = program;
    runner->polls = 0;
    worker->program[0] = (uint32_t)(program % grid[0]);
    worker->program[1] = (uint32_t)(program / grid[0] % grid[1]);
    worker->program[2] = (uint32_t)(program / grid[0] / grid[1]);
    if (!runner->state)
      runner->state = executor->create_state(executor->kernel, worker, &runner->arena);
    if (!executor->run_program(runner->state, worker)) {
      runner->failed = schedule->side_by_side || !schedule->stopped;
      schedule->stopped = true;
    }
    if (!schedule->side_by_side) schedule->polls = 0;
  }
}

static const Runner *first_failure(const Schedule *schedule) {
  const Runner *first = NULL;
  FOR_EACH (runner, schedule->runners)
    if ((*runner)->failed && (!first || (*runner)->program < first->program)) first = *runner;
  return first;
}

static bool report(const Schedule *schedule, Fault *fault) {
  const Runner *failed = first_failure(schedule);
  if (!failed) return true;
  *fault = failed->worker.fault;
  fault->in_program = true;
  memcpy(fault->program, failed->worker.program, sizeof fault->program);
  return false;
}

void worker_print(Worker *worker, const char *text, size_t size) {
  Runner *runner = (Runner *)worker;
  FILE *output = worker->schedule->launch->output;
  if (!output || size == 0) return;
  if (!worker->schedule->side_by_side) {
    fwrite(text, 1, size, output);
    return;
  }
  Printed printed = {runner->program, arena_string(&runner->arena, text, size), size};
  PUSH(&runner->arena, runner->printed, printed);
}

// In turns

static void run_and_leave_ring(Runner *runner) {
  take_programs(runner);
  runner->previous->next = runner->next;
  runner->next->previous = runner->previous;
  bool last = runner->next == runner;
  semaphore_release(last ? runner->worker.schedule->finished : runner->next->turn);
}

static void await_first_turn(void *data) {
  Runner *runner = data;
  semaphore_acquire(runner->turn);
  run_and_leave_ring(runner);
}

static void add_to_ring_after(Runner *runner) {
  Runner *added = add_runner(runner->worker.schedule);
  added->turn = semaphore_create(&added->arena, 0);
  added->thread = thread_start(await_first_turn, added);
  if (!added->thread) return;
  added->previous = runner;
  added->next = runner->next;
  runner->next->previous = added;
  runner->next = added;
}

bool worker_poll(Worker *worker) {
  Runner *runner = (Runner *)worker;
  Schedule *schedule = worker->schedule;
  if (schedule->side_by_side || ++runner->polls < POLLS_PER_TURN) return true;
  runner->polls = 0;
  // Programs that all wait share one limit; otherwise each would spin through its own.
  schedule->polls += POLLS_PER_TURN;
  if (schedule->polls > schedule->launch->step_limit / STEPS_PER_POLL)
    return fault_step_limit(&worker->fault, schedule->launch->step_limit);
  if (schedule->next_program < launch_program_count(schedule->launch) &&
      schedule->runners.count < MAX_SUSPENDED)
    add_to_ring_after(runner);
  semaphore_release(runner->next->turn);
  semaphore_acquire(runner->turn);
  return !schedule->stopped;
}

static bool run_in_turns(const Launch *launch, const Executor *executor, Fault *fault) {
  Schedule schedule = {.launch = launch, .executor = executor};
  schedule.finished = semaphore_create(&schedule.arena, 0);
  Runner *first = add_runner(&schedule);
  first->previous = first->next = first;
  first->turn = semaphore_create(&first->arena, 0);
  run_and_leave_ring(first);
  semaphore_acquire(schedule.finished);
  FOR_EACH (runner, schedule.runners)
    if ((*runner)->thread) thread_join((*runner)->thread);
  bool succeeded = report(&schedule, fault);
  free_schedule(&schedule);
  return succeeded;
}

// Side by side

static size_t bitmap_words(uint64_t bytes) { return bytes / 64 + 1; }

static bool add_bitmaps(MemoryView *view) {
  for (uint64_t slot = 1; slot < view->window_count; slot++) {
    Window *window = &view->windows[slot];
    size_t bytes = bitmap_words(window->size) * sizeof(uint64_t);
    for (int access = 0; access < COUNT_OF(window->touched); access++) {
      window->touched[access] = calloc(bytes, 1);
      if (!window->touched[access]) return false;
    }
  }
  return true;
}

static bool conflict_in_word(const Schedule *schedule, uint64_t slot, size_t word) {
  uint64_t any_touched = 0;
  uint64_t any_written = 0;
  uint64_t touched_twice = 0;
  FOR_EACH (runner, schedule->runners) {
    uint8_t *const *touched = (*runner)->worker.memory.windows[slot].touched;
    uint64_t written = load_bits(touched[ACCESS_WRITE] + word * sizeof written, sizeof written);
    uint64_t read = load_bits(touched[ACCESS_READ] + word * sizeof read, sizeof read);
    touched_twice |= any_touched & (read | written);
    any_touched |= read | written;
    any_written |= written;
  }
  return (touched_twice & any_written) != 0;
}

static bool threads_conflict(const Schedule *schedule) {
  const MemoryView *view = &schedule->runners.at[0]->worker.memory;
  for (uint64_t slot = 1; slot < view->window_count; slot++)
    for (size_t word = 0; word < bitmap_words(view->windows[slot].size); word++)
      if (conflict_in_word(schedule, slot, word)) return true;
  return false;
}

// Each runner's list is in program order already, so this merges them.
static void print_in_order(Schedule *schedule) {
  const Runner *failed = first_failure(schedule);
  for (;;) {
    Runner *earliest = NULL;
    FOR_EACH (runner, schedule->runners)
      if ((*runner)->printed.count > 0 &&
          (!earliest || (*runner)->printed.at->program < earliest->printed.at->program))
        earliest = *runner;
    if (!earliest || (failed && earliest->printed.at->program > failed->program)) return;
    fwrite(earliest->printed.at->text, 1, earliest->printed.at->size, schedule->launch->output);
    earliest->printed.at++;
    earliest->printed.count--;
  }
}

static void run_runner(void *data, size_t index) {
  take_programs(((Schedule *)data)->runners.at[index]);
}

// False means that the result does not stand, and memory is as it was.
static bool try_side_by_side(Schedule *schedule, int threads) {
  const Memory *memory = schedule->launch->memory;
  size_t buffer_count = memory_buffer_count(memory);
  for (size_t i = 0; i < buffer_count; i++)
    if (memory_buffer(memory, i)->growth) return false;
  for (int i = 0; i < threads; i++)
    if (!add_bitmaps(&add_runner(schedule)->worker.memory)) return false;
  void **saved = NEW(&schedule->arena, void *, buffer_count);
  for (size_t i = 0; i < buffer_count; i++) {
    const Buffer *buffer = memory_buffer(memory, i);
    saved[i] = arena_copy(&schedule->arena, buffer->bytes, buffer->size, 1);
  }
  parallel_for((size_t)threads, threads, run_runner, schedule);
  if (!threads_conflict(schedule)) return true;
  for (size_t i = 0; i < buffer_count; i++)
    memcpy(memory_buffer(memory, i)->bytes, saved[i], memory_buffer(memory, i)->size);
  return false;
}

bool run_programs(const Launch *launch, const Executor *executor, Fault *fault) {
  if (launch_program_count(launch) > MAX_PROGRAMS)
    return fault_set(fault, FAULT_UNSUPPORTED,
                     "the grid has more than %d programs, which only a GPU can run", MAX_PROGRAMS);
  int threads = launch->threads > 0 ? launch->threads : processor_count();
  threads = (int)MIN((uint64_t)MIN(threads, MAX_THREADS), launch_program_count(launch));
  if (threads < 2 || executor->communicates) return run_in_turns(launch, executor, fault);
  Schedule schedule = {.launch = launch, .executor = executor, .side_by_side = true};
  bool stands = try_side_by_side(&schedule, threads);
  if (stands) print_in_order(&schedule);
  bool succeeded = stands && report(&schedule, fault);
  free_schedule(&schedule);
  return stands ? succeeded : run_in_turns(launch, executor, fault);
}
