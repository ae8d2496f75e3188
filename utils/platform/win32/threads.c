// Threads and the clock, on Windows.
#include "utils/platform/win32/win32.h"

#include "utils/bits.h"

#include <stdlib.h>

struct Thread {
  HANDLE handle;
  void (*run)(void *data);
  void *data;
};

// Not the system's semaphore, whose handle would outlive the arena. All zero is a valid state.
struct Semaphore {
  SRWLOCK lock;
  CONDITION_VARIABLE was_released;
  int count;
};

int processor_count(void) {
  DWORD_PTR allowed = 0, present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return MAX(count_ones(allowed), 1);
}

double monotonic_seconds(void) {
  LARGE_INTEGER ticks, ticks_per_second;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&ticks_per_second);
  return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

static DWORD WINAPI thread_main(void *data) {
  Thread *thread = data;
  thread->run(thread->data);
  return 0;
}

Thread *thread_start(void (*run)(void *data), void *data) {
  Thread *thread = malloc(sizeof *thread);
  if (!thread) return NULL;
  *thread = (Thread){.run = run, .data = data};
  thread->handle = CreateThread(NULL, THREAD_STACK_BYTES, thread_main, thread,
                                STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread->handle) return thread;
  free(thread);
  return NULL;
}

void thread_join(Thread *thread) {
  WaitForSingleObject(thread->handle, INFINITE);
  CloseHandle(thread->handle);
  free(thread);
}

Semaphore *semaphore_create(Arena *arena, int count) {
  Semaphore *semaphore = NEW(arena, Semaphore, 1);
  semaphore->count = count;
  return semaphore;
}

void semaphore_acquire(Semaphore *semaphore) {
  AcquireSRWLockExclusive(&semaphore->lock);
  while (semaphore->count == 0)
    SleepConditionVariableSRW(&semaphore->was_released, &semaphore->lock, INFINITE, 0);
  semaphore->count--;
  ReleaseSRWLockExclusive(&semaphore->lock);
}

void semaphore_release(Semaphore *semaphore) {
  AcquireSRWLockExclusive(&semaphore->lock);
  semaphore->count++;
  WakeConditionVariable(&semaphore->was_released);
  ReleaseSRWLockExclusive(&semaphore->lock);
}
