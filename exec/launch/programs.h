// Runs the programs of a grid, with the result of running them one by one, x fastest.
//
// Threads take programs on the guess that none depends on another. Each thread notes the bytes it
// touches; if two touched one byte and either wrote it, memory is put back and the programs run in
// order. Printed text comes out in program order, and the fault reported is the first program's.
//
// A program that waits for a later one (a grid barrier, say) calls worker_poll() as it spins, and
// is set aside while the others run. That too happens in a fixed order.
#pragma once

#include "exec/launch/launch.h"

typedef struct Schedule Schedule;

// What a running program sees.
typedef struct {
  uint32_t program[3];
  MemoryView memory;
  Fault fault; // filled by the executor when the program fails
  Schedule *schedule;
} Worker;

typedef struct {
  void *kernel; // shared by all threads, so read-only
  // Whether the code has atomics or volatile loads. If so, no threads are tried.
  bool communicates;
  // State for one worker, reused from program to program; `arena` lives as long as it does.
  void *(*create_state)(void *kernel, Worker *worker, Arena *arena);
  void (*destroy_state)(void *state); // may be NULL
  // Runs worker->program to its end. A program may be run a second time.
  bool (*run_program)(void *state, Worker *worker);
} Executor;

// Add every buffer to the launch's memory before this. After a fault, memory holds nothing useful.
bool run_programs(const Launch *launch, const Executor *executor, Fault *fault);

void worker_print(Worker *worker, const char *text, size_t size);

// Call after each atomic that left memory as it was, and each volatile or acquiring load (once for
// the instruction or op, not for each lane). Other programs may run before it returns. False means
// that one of them failed, or that all have waited past the step limit: return false from
// run_program, and leave the worker's fault as it is.
bool worker_poll(Worker *worker);
