// Threads and the clock, on POSIX.
#include "utils/platform/system.h"

#include "utils/bits.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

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

Semaphore *semaphore_create(Arena *arena, int count) {
  Semaphore *semaphore = NEW(arena, Semaphore, 1);
  sem_init(&semaphore->handle, 0, (unsigned)count);
  return semaphore;
}

void semaphore_acquire(Semaphore *semaphore) {
  while (sem_wait(&semaphore->handle) != 0 && errno == EINTR) continue;
}

void semaphore_release(Semaphore *semaphore) { sem_post(&semaphore->handle); }
