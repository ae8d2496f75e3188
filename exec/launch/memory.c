// Buffers and their addresses. A generated buffer is a large reservation of host addresses around
// its byte 0, whose pages are committed and filled when first touched.
#include "exec/launch/memory.h"

#include "utils/bits.h"
#include "utils/platform.h"
#include "utils/vec.h"

#include <stdlib.h>

enum {
  REACH_BITS = 35, // a generated buffer covers any 32-bit index, of either sign, of 8-byte elements
  PAGE_COUNT = (2LL << REACH_BITS) / PAGE_BYTES,
  SHORT_REACH = 16 << 20,
  MAX_FILLED_PAGES = (1 << 30) / PAGE_BYTES,
};
static const int64_t REACH = 1LL << REACH_BITS;

struct Growth {
  Contents contents;
  uint64_t seed;
  int64_t reach; // REACH, unless the host limits our address space
  Extent extent;
  int filled_count;
  uint8_t *filled; // a bit for each page
};

struct Memory {
  Arena arena;
  VEC(Buffer *) buffers; // buffer i is in slot i + 1
  int borrowed_count;
};

Memory *memory_create(void) {
  Arena arena = {0};
  Memory *memory = NEW(&arena, Memory, 1);
  memory->arena = arena;
  return memory;
}

Memory *memory_create_over(const Memory *base) {
  Memory *memory = memory_create();
  FOR_EACH (buffer, base->buffers) PUSH(&memory->arena, memory->buffers, *buffer);
  memory->borrowed_count = base->buffers.count;
  return memory;
}

void memory_destroy(Memory *memory) {
  if (!memory) return;
  for (int i = memory->borrowed_count; i < memory->buffers.count; i++) {
    const Buffer *buffer = memory->buffers.at[i];
    if (buffer->growth)
      pages_release(buffer->bytes - buffer->growth->reach, 2 * (size_t)buffer->growth->reach);
    else free(buffer->bytes);
  }
  Arena arena = memory->arena;
  arena_free(&arena);
}

static Buffer *add_buffer(Memory *memory, const char *name, DataType type, uint8_t *bytes) {
  uint64_t slot = (uint64_t)memory->buffers.count + 1;
  Buffer *buffer = NEW(&memory->arena, Buffer, 1);
  *buffer = (Buffer){
      .name = arena_string(&memory->arena, name, strlen(name)),
      .type = type,
      .address = (slot << SLOT_BITS) + FIRST_GLOBAL_ADDRESS / 2 - BUFFER_ALIGNMENT,
  };
  buffer->bytes = bytes;
  PUSH(&memory->arena, memory->buffers, buffer);
  return buffer;
}

Buffer *memory_add(Memory *memory, const char *name, DataType type, uint64_t size) {
  uint8_t *bytes = size < FIRST_GLOBAL_ADDRESS / 2 ? calloc(MAX(size, 1), 1) : NULL;
  if (!bytes) return NULL;
  Buffer *buffer = add_buffer(memory, name, type, bytes);
  buffer->size = size;
  return buffer;
}

Buffer *memory_add_generated(Memory *memory, const char *name, DataType type, Contents contents,
                             uint64_t seed) {
  int64_t reach = REACH;
  uint8_t *reservation = pages_reserve(2 * (size_t)reach);
  if (!reservation) reservation = pages_reserve(2 * (size_t)(reach = SHORT_REACH));
  if (!reservation) return NULL;
  Buffer *buffer = add_buffer(memory, name, type, reservation + reach);
  buffer->growth = NEW(&memory->arena, Growth, 1);
  *buffer->growth = (Growth){.contents = contents,
                             .seed = seed,
                             .reach = reach,
                             .filled = NEW(&memory->arena, uint8_t, PAGE_COUNT / 8)};
  return buffer;
}

size_t memory_buffer_count(const Memory *memory) { return (size_t)memory->buffers.count; }

Buffer *memory_buffer(const Memory *memory, size_t index) { return memory->buffers.at[index]; }

Buffer *memory_buffer_near(const Memory *memory, uint64_t address) {
  uint64_t index = (address >> SLOT_BITS) - 1;
  return index < memory_buffer_count(memory) ? memory_buffer(memory, index) : NULL;
}

Extent buffer_extent(const Buffer *buffer) {
  return buffer->growth ? buffer->growth->extent : (Extent){0, (int64_t)buffer->size};
}

uint64_t buffer_generated_element(const Buffer *buffer, int64_t offset) {
  uint64_t place = hash_combine(0, buffer->address + (uint64_t)offset);
  uint64_t random = hash_combine(hash_combine(place, buffer->growth->seed), place);
  return contents_element(buffer->growth->contents, buffer->type, random);
}

static int64_t page_of(int64_t offset) { return (offset + REACH) / PAGE_BYTES; }
static int64_t page_start(int64_t page) { return page * PAGE_BYTES - REACH; }

static bool is_filled(const Growth *growth, int64_t page) {
  return (growth->filled[page / 8] >> page % 8) & 1;
}

static void generate(Buffer *buffer, Extent range) {
  int step = data_bytes(buffer->type);
  for (int64_t at = range.begin; at < range.end; at += step)
    store_bits(buffer->bytes + at, step, buffer_generated_element(buffer, at));
}

static bool fill_page(Buffer *buffer, int64_t page) {
  Growth *growth = buffer->growth;
  if (growth->filled_count == MAX_FILLED_PAGES) return false;
  if (!pages_commit(buffer->bytes + page_start(page), PAGE_BYTES)) return false;
  generate(buffer, (Extent){page_start(page), page_start(page + 1)});
  growth->filled[page / 8] |= (uint8_t)(1U << page % 8);
  growth->filled_count++;
  return true;
}

static bool grow(Buffer *buffer, int64_t offset, uint64_t size) {
  int64_t reach = buffer->growth->reach;
  if (offset < -reach || offset >= reach || size > (uint64_t)(reach - offset)) return false;
  if (size == 0) return true;
  Growth *growth = buffer->growth;
  int64_t end = offset + (int64_t)size;
  for (int64_t page = page_of(offset); page <= page_of(end - 1); page++)
    if (!is_filled(growth, page) && !fill_page(buffer, page)) return false;
  int64_t partial = data_bytes(buffer->type) - 1;
  growth->extent.begin = MIN(growth->extent.begin, offset & ~partial);
  growth->extent.end = MAX(growth->extent.end, (end + partial) & ~partial);
  return true;
}

uint8_t *buffer_bytes(Buffer *buffer, int64_t offset, uint64_t size) {
  bool inside = buffer->growth
                    ? grow(buffer, offset, size)
                    : (uint64_t)offset <= buffer->size && size <= buffer->size - (uint64_t)offset;
  return inside ? buffer->bytes + offset : NULL;
}

Extent buffer_next_run(const Buffer *buffer, int64_t from) {
  Extent extent = buffer_extent(buffer);
  int64_t begin = MAX(from, extent.begin);
  if (!buffer->growth) return (Extent){MIN(begin, extent.end), extent.end};
  while (begin < extent.end && !is_filled(buffer->growth, page_of(begin)))
    begin = page_start(page_of(begin) + 1);
  int64_t end = begin;
  while (end < extent.end && is_filled(buffer->growth, page_of(end)))
    end = page_start(page_of(end) + 1);
  return (Extent){MIN(begin, extent.end), MIN(end, extent.end)};
}

void buffer_regenerate(Buffer *buffer) {
  FOR_RUNS (run, buffer) generate(buffer, run);
}

MemoryView memory_view(Arena *arena, Memory *memory) {
  MemoryView view = {.memory = memory, .window_count = memory_buffer_count(memory) + 1};
  view.windows = NEW(arena, Window, view.window_count);
  for (uint64_t slot = 1; slot < view.window_count; slot++) {
    const Buffer *buffer = memory_buffer(memory, slot - 1);
    view.windows[slot] =
        (Window){.address = buffer->address, .size = buffer->size, .bytes = buffer->bytes};
  }
  return view;
}

uint8_t *memory_access_generated(const MemoryView *view, uint64_t address, uint64_t size) {
  Buffer *buffer = memory_buffer_near(view->memory, address);
  if (!buffer || !buffer->growth) return NULL;
  return buffer_bytes(buffer, (int64_t)(address - buffer->address), size);
}

void note_touched_range(uint8_t *touched, uint64_t offset, uint64_t size) {
  uint64_t first = offset / 8;
  uint64_t last = (offset + size - 1) / 8;
  touched[first] |= (uint8_t)(UINT8_MAX << offset % 8);
  for (uint64_t i = first + 1; i < last; i++) touched[i] = UINT8_MAX;
  touched[last] |= (uint8_t)low_mask((int)(offset + size - last * 8));
}
