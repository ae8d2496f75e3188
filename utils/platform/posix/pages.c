// Address space, on POSIX.
#include "utils/platform.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

void *pages_reserve(size_t size) {
  void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

bool pages_commit(void *start, size_t size) {
  return mprotect(start, size, PROT_READ | PROT_WRITE) == 0;
}

void pages_release(void *reservation, size_t size) { munmap(reservation, size); }

#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
void prefer_large_pages(void) {
  enum { LARGE_PAGE_BYTES = 2 << 20, HEAP_BYTES = 8 * LARGE_PAGE_BYTES };
  mallopt(M_ARENA_MAX, 1);
  // Nothing is mapped apart, and what is freed stays in the heap.
  if (!mallopt(M_MMAP_THRESHOLD, 2 * HEAP_BYTES) || !mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BYTES))
    return;
  static char *volatile filler;
  filler = malloc(LARGE_PAGE_BYTES + HEAP_BYTES);
  if (!filler) return;
  size_t before_boundary = LARGE_PAGE_BYTES - (uintptr_t)filler % LARGE_PAGE_BYTES;
  madvise(filler + before_boundary, HEAP_BYTES, MADV_HUGEPAGE);
  // What comes before the first large page is kept out of use, and the rest goes back.
  char *shrunk = realloc(filler, before_boundary);
  if (shrunk) filler = shrunk;
}
#else
void prefer_large_pages(void) {}
#endif
