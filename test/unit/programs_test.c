// However many threads run a grid, the memory, the printed text and the fault are those of running
// its programs in order.
#include "exec/launch/programs.h"
#include "test/unit/check.h"

enum { PROGRAMS = 200, THREADS = 4 };

typedef bool Program(Worker *worker, uint64_t base);

typedef struct {
  Program *program;
  uint64_t base;
} Kernel;

static void *create_state(void *kernel, Worker *worker, Arena *arena) {
  (void)worker, (void)arena;
  return kernel;
}

static bool run_program(void *state, Worker *worker) {
  const Kernel *kernel = state;
  for (volatile int delay = 0; delay < 20000; delay++) continue; // lets the threads overlap
  return kernel->program(worker, kernel->base);
}

static uint8_t *byte_at(Worker *worker, uint64_t address, Access access) {
  return memory_access(&worker->memory, address, 1, access);
}

typedef struct {
  bool succeeded;
  Fault fault;
  uint8_t bytes[PROGRAMS + 1];
  char printed[PROGRAMS + 1];
} Outcome;

static Outcome run(Program *program, bool communicates) {
  Outcome outcome = {0};
  Launch launch = {.grid = {PROGRAMS, 1, 1},
                   .memory = memory_create(),
                   .step_limit = 10000000,
                   .threads = THREADS,
                   .output = tmpfile()};
  Buffer *buffer = memory_add(launch.memory, "bytes", DATA_I8, sizeof outcome.bytes);
  Kernel kernel = {program, buffer->address};
  Executor executor = {&kernel, communicates, create_state, NULL, run_program};
  outcome.succeeded = run_programs(&launch, &executor, &outcome.fault);
  memcpy(outcome.bytes, buffer->bytes, sizeof outcome.bytes);
  take_printed(launch.output, outcome.printed, sizeof outcome.printed);
  memory_destroy(launch.memory);
  return outcome;
}

static bool count_up(Worker *worker, uint64_t base) {
  uint64_t own = base + worker->program[0];
  *byte_at(worker, own + 1, ACCESS_WRITE) += *byte_at(worker, own, ACCESS_READ) + 1;
  worker_print(worker, "x", 1);
  return true;
}

static bool print_then_fail(Worker *worker, uint64_t base) {
  (void)base;
  char letter = (char)('a' + worker->program[0] % 26);
  worker_print(worker, &letter, 1);
  return worker->program[0] < 28 || fault_set(&worker->fault, FAULT_ASSERT, "%c", letter);
}

// Twice over, so that a program must be set aside and taken up again.
static bool meet_at_barrier(Worker *worker, uint64_t base) {
  for (uint64_t round = 0; round < 2; round++) {
    ++*byte_at(worker, base + round, ACCESS_WRITE);
    while (*byte_at(worker, base + round, ACCESS_READ) < PROGRAMS)
      if (!worker_poll(worker)) return false;
  }
  return true;
}

static bool wait_for_ever(Worker *worker, uint64_t base) {
  while (!*byte_at(worker, base, ACCESS_READ))
    if (!worker_poll(worker)) return false;
  return true;
}

static void test_generated_buffers(void) {
  const int64_t far = -(1LL << 33);
  Memory *memory = memory_create();
  Buffer *buffer = memory_add_generated(memory, "x", DATA_F32, CONTENTS_RANDOM, 7);
  CHECK_EQ(buffer->address % (2ULL * BUFFER_ALIGNMENT), BUFFER_ALIGNMENT);
  uint8_t *element = buffer_bytes(buffer, far, sizeof(float));
  uint64_t first = load_bits(element, sizeof(float));
  CHECK_EQ(first, buffer_generated_element(buffer, far));
  CHECK(f32_from_bits(first) >= -1 && f32_from_bits(first) < 1);
  store_bits(element, sizeof(float), ~first);
  buffer_regenerate(buffer);
  CHECK_EQ(load_bits(element, sizeof(float)), first);
  CHECK_EQ(buffer_extent(buffer).begin, far);
  CHECK(!buffer_bytes(buffer, 1LL << 38, 1));
  memory_destroy(memory);
}

int main(void) {
  Outcome chained = run(count_up, false);
  CHECK(chained.succeeded);
  CHECK_EQ(strlen(chained.printed), PROGRAMS);
  for (int i = 0; i <= PROGRAMS; i++) CHECK_EQ(chained.bytes[i], i);

  Outcome failed = run(print_then_fail, false);
  CHECK(!failed.succeeded && strcmp(failed.fault.message, "c") == 0);
  CHECK_EQ(failed.fault.program[0], 28);
  CHECK(strcmp(failed.printed, "abcdefghijklmnopqrstuvwxyzabc") == 0);

  Outcome met = run(meet_at_barrier, true);
  CHECK(met.succeeded);
  CHECK_EQ(met.bytes[1], PROGRAMS);

  CHECK_EQ(run(wait_for_ever, true).fault.kind, FAULT_STEP_LIMIT);
  test_generated_buffers();
  return check_status();
}
