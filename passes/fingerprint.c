// Values and blocks are hashed by the order in which the walk first meets them, and names and types
// by their text, so that no address reaches the hash.
#include "passes/fingerprint.h"

#include "dialects/ops.h"
#include "ir/types.h"
#include "utils/bits.h"
#include "utils/map.h"

#include <inttypes.h>

typedef struct Hasher {
  Map words; // From a value, a block or a type to the uint64_t that stands for it.
  uint64_t hash;
} Hasher;

static uint64_t hash_text(const char *text) {
  uint64_t hash = 0;
  for (; *text; text++) hash = hash_combine(hash, (unsigned char)*text);
  return hash;
}

static void add_word(Hasher *h, uint64_t word) { h->hash = hash_combine(h->hash, word + 1); }

static const uint64_t *remember(Hasher *h, const void *key, uint64_t word) {
  const uint64_t *kept = arena_copy(h->words.arena, &word, 1, sizeof word);
  map_put(&h->words, key, kept);
  return kept;
}

static void add_identity(Hasher *h, const void *object) {
  const uint64_t *word = map_get(&h->words, object);
  add_word(h, *(word ? word : remember(h, object, h->words.count)));
}

static void add_definition(Hasher *h, Value value) {
  add_identity(h, value.ptr);
  Type type = type_of(value);
  const uint64_t *word = map_get(&h->words, type.ptr);
  add_word(h, *(word ? word : remember(h, type.ptr, hash_text(type_string(h->words.arena, type)))));
}

static bool is_barrier(Op op) {
  return op_kind(op) == OP_GPU_BARRIER || op_kind(op) == OP_TTG_LOCAL_BARRIER ||
         op_kind(op) == OP_TTNG_FENCE_ASYNC_SHARED;
}

static void add_op(Hasher *h, Op op) {
  add_word(h, hash_text(op_name(op)));
  for (int i = 0; i < operand_count(op); i++) add_identity(h, op_operand(op, i).ptr);
  for (int i = 0; i < result_count(op); i++) add_definition(h, op_result(op, i));
  for (int i = 0; i < successor_count(op); i++) add_identity(h, op_successor(op, i).ptr);
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) {
      add_identity(h, block.ptr);
      for (int j = 0; j < argument_count(block); j++) add_definition(h, block_argument(block, j));
      FOR_OPS (inner, block)
        if (!is_barrier(inner)) add_op(h, inner);
      add_identity(h, block.ptr);
    }
}

const char *module_fingerprint(Arena *arena, Op module) {
  Hasher h = {.words = {.arena = arena}};
  add_op(&h, module);
  return arena_format(arena, "%016" PRIx64, h.hash);
}
