// Address space, on Windows.
#include "utils/platform/win32/win32.h"

void *pages_reserve(size_t size) { return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS); }

bool pages_commit(void *start, size_t size) {
  return size == 0 || VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE);
}

void pages_release(void *reservation, size_t size) {
  (void)size;
  VirtualFree(reservation, 0, MEM_RELEASE);
}

// Large pages take a privilege that users do not have.
void prefer_large_pages(void) {}
