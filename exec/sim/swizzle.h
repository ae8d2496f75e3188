// The swizzles that wgmma and tensor copies share.
#pragma once

#include <stdint.h>

enum { CHUNK_BYTES = 16, LINE_BYTES = 128 };

// Shuffles the 16-byte chunks within each span of 32, 64 or 128 bytes, by the number of the
// 128-byte line that the address is in. A span of 16 changes nothing.
static inline uint32_t swizzle(uint32_t address, uint32_t span) {
  return address ^ (address / LINE_BYTES * CHUNK_BYTES & (span - 1));
}
