// A loop whose iterations run on several threads.
#include "utils/platform.h"

#include "utils/vec.h"

#include <stdatomic.h>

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
