// A strand is a part of a program that runs at the same time as others: the kernel itself, which
// goes on as the first region of a ttg.warp_specialize or nvws.warp_group, or another of its
// regions.
//
// Strands take turns. Each has a vector clock, and an access to shared memory must come after every
// conflicting access of another strand, by way of barriers, forks and joins.
#pragma once

#include "dialects/ttg/threads.h"
#include "exec/ref/interpreter.h"

enum { MAX_STRANDS = 1 + NAMED_BARRIERS - FIRST_PARTITION_BARRIER };

// Work that finishes in order. A number has its strand in the high bits; the others start at 1.
typedef struct {
  uint64_t started, finished;
} Queue;
enum { STRAND_SHIFT = 56 };

// Finishes all but the latest `pending`.
static inline void queue_wait(Queue *queue, uint64_t pending) {
  if (queue->started - queue->finished > pending) queue->finished = queue->started - pending;
}

typedef enum { READER_PRODUCT, READER_BULK_STORE, READER_TENSOR_CORES, READER_THREADS } Reader;
enum { ASYNC_READER_COUNT = READER_THREADS };

// For each strand, the time up to which its accesses are known to be over, and the number up to
// which its work on the tensor cores is.
typedef struct {
  uint64_t of[MAX_STRANDS], tensor_cores[MAX_STRANDS];
} Clock;

struct Strand {
  int index;
  Clock clock;
  Queue copy_signals; // Arrivals that wait for its copies, each for all the copies before it.
  Queue copy_groups, readers[ASYNC_READER_COUNT];
  Tensor **values;
  Frames paused;
  bool is_running;
  Fault *wait; // why it last stopped
};

// Makes the kernel's strand the only one.
void ref_reset_strands(Interpreter *in);

// What the running strand has done so far comes before whatever acquires `clock`.
void ref_release(Interpreter *in, Clock *clock);
void ref_acquire(Interpreter *in, const Clock *clock);
// So does all that it has given the tensor cores.
void ref_cover_tensor_cores(const Interpreter *in, Clock *clock);

// One strand's latest access to a cell. A cell's history is its latest write, and then each
// strand's latest read.
typedef struct {
  const Step *step; // NULL if there was none
  uint64_t time;
  int strand;
} Touch;

// Adds the running step's access to a history. Gives the access that it races with, or NULL.
const Touch *ref_touch(Interpreter *in, Touch *history, bool writes);
// "partition 1 (kernel.py:12)"
const char *ref_touch_text(Arena *arena, const Touch *touch);
