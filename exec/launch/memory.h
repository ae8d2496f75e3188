// Global memory, as every device sees it.
//
// Each buffer has a slot of 2^40 addresses to itself, so that an address names its buffer by its
// top bits and no overrun lands in a neighbour. Slot 0 is never global: an executor may place its
// other address spaces below FIRST_GLOBAL_ADDRESS. Buffers start 256 bytes short of a multiple of
// 2^32, which exposes code that assumes more alignment or drops a carry.
#pragma once

#include "exec/launch/contents.h"
#include "utils/arena.h"

enum { SLOT_BITS = 40, BUFFER_ALIGNMENT = 256 };
#define FIRST_GLOBAL_ADDRESS (1ULL << SLOT_BITS)

typedef struct Growth Growth;

typedef struct {
  const char *name;
  DataType type;
  uint64_t address; // of byte 0
  uint8_t *bytes;   // byte 0 on the host
  uint64_t size;    // 0 for a generated buffer
  Growth *growth;   // NULL unless generated
  bool internal;    // scratch or a module's variable, rather than an argument
} Buffer;

typedef struct Memory Memory;

Memory *memory_create(void);
// Has the buffers of `base` at the same addresses, and adds its own without changing `base`.
Memory *memory_create_over(const Memory *base);
void memory_destroy(Memory *memory); // frees its own buffers too

// A zeroed buffer; NULL if the host lacks the memory. The name is copied.
Buffer *memory_add(Memory *memory, const char *name, DataType type, uint64_t size);

// A buffer that grows in both directions as it is touched. What an element first holds depends only
// on these arguments and its address.
Buffer *memory_add_generated(Memory *memory, const char *name, DataType type, Contents contents,
                             uint64_t seed);

size_t memory_buffer_count(const Memory *memory);
Buffer *memory_buffer(const Memory *memory, size_t index);
Buffer *memory_buffer_near(const Memory *memory, uint64_t address); // its slot's; NULL if none

// Byte offsets from a buffer's address.
typedef struct {
  int64_t begin, end;
} Extent;

// All of a sized buffer; of a generated one, the smallest range that covers byte 0 and every
// access.
Extent buffer_extent(const Buffer *buffer);

// The host's copy of `size` bytes at `offset`, growing a generated buffer; NULL if out of bounds.
uint8_t *buffer_bytes(Buffer *buffer, int64_t offset, uint64_t size);

// The next run of bytes at or after `from` that exists on the host; empty after the last.
Extent buffer_next_run(const Buffer *buffer, int64_t from);

#define FOR_RUNS(run, buffer)                                                                      \
  for (Extent run = buffer_next_run(buffer, INT64_MIN); (run).begin < (run).end;                   \
       (run) = buffer_next_run(buffer, (run).end))

// What a generated buffer held at `offset` before any store.
uint64_t buffer_generated_element(const Buffer *buffer, int64_t offset);

// Gives a generated buffer its first contents again. It keeps its extent.
void buffer_regenerate(Buffer *buffer);

typedef enum { ACCESS_READ, ACCESS_WRITE } Access; // an atomic is a write

// One thread's way into memory. While programs run side by side it notes, in a bit for each byte,
// what this thread read and wrote.
typedef struct {
  uint64_t address, size;
  uint8_t *bytes;
  uint8_t *touched[2]; // by Access; NULL when there is nothing to note
} Window;

typedef struct {
  Memory *memory;
  Window *windows; // by slot
  uint64_t window_count;
} MemoryView;

// Sees the buffers that exist now.
MemoryView memory_view(Arena *arena, Memory *memory);

uint8_t *memory_access_generated(const MemoryView *view, uint64_t address, uint64_t size);
// For a range that does not fit one byte of the bitmap.
void note_touched_range(uint8_t *touched, uint64_t offset, uint64_t size);

// Where `size` bytes at `address` are on the host; NULL if they are not all inside one buffer.
// Alignment is the caller's to check.
static inline uint8_t *memory_access(const MemoryView *view, uint64_t address, uint64_t size,
                                     Access access) {
  if (address >> SLOT_BITS >= view->window_count) return NULL;
  const Window *window = &view->windows[address >> SLOT_BITS];
  uint64_t offset = address - window->address;
  if (offset >= window->size || size > window->size - offset)
    return memory_access_generated(view, address, size);
  uint8_t *touched = window->touched[access];
  if (touched && offset % 8 + size <= 8)
    touched[offset / 8] |= (uint8_t)(((1U << size) - 1) << offset % 8);
  else if (touched) note_touched_range(touched, offset, size);
  return window->bytes + offset; // NOLINT(clang-analyzer-core.NullPointerArithm): it has a size
}
