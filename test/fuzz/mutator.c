// Changes of bytes almost never leave IR or PTX valid, so most mutations here put a word of the
// text in the place of another of its kind, once or everywhere, or move a line.
#include "test/fuzz/fuzzer.h"
#include "utils/bits.h"
#include "utils/text.h"

#include <ctype.h>

typedef enum { OTHER, NUMBER, TYPE, VALUE, ALIAS, NAME } Kind;

typedef struct {
  const char *at;
  size_t length;
  Kind kind;
} Word;
typedef VEC(Word) Words;

static const char *const NUMBERS[] = {
    "0",  "1",  "2",   "3",   "4",    "8",     "16",         "31",          "32",
    "64", "-1", "128", "256", "1024", "65536", "2147483647", "-2147483648", "4294967296"};
static const char *const TYPES[] = {"i1",   "i8",  "i16", "i32",    "i64",      "i4",    "f16",
                                    "bf16", "f32", "f64", "f8E5M2", "f8E4M3FN", "index", "ui32"};

static size_t below(uint64_t *state, size_t count) {
  *state = hash_combine(*state, 1);
  return *state % count;
}

static size_t name_length(const char *at) {
  size_t length = 1;
  while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '.') length++;
  return length;
}

// The x of a shape is a word by itself, so that extents and element types are too.
static Word word_at(const char *at, Kind previous) {
  if (isdigit((unsigned char)*at)) return (Word){at, strspn(at, "0123456789"), NUMBER};
  if (*at == '%') return (Word){at, name_length(at), VALUE};
  if (*at == '#') return (Word){at, name_length(at), ALIAS};
  if (!isalpha((unsigned char)*at) || (*at == 'x' && previous == NUMBER))
    return (Word){at, 1, OTHER};
  Word word = {at, name_length(at), NAME};
  for (int i = 0; i < COUNT_OF(TYPES); i++)
    if (strlen(TYPES[i]) == word.length && !memcmp(TYPES[i], at, word.length)) word.kind = TYPE;
  return word;
}

static Word pick_word(Words words, Kind kind, uint64_t *state) {
  size_t start = below(state, words.count);
  for (int i = 0; i < words.count; i++)
    if (words.at[(start + i) % words.count].kind == kind)
      return words.at[(start + i) % words.count];
  return words.at[start];
}

static bool same_word(Word a, Word b) {
  return a.length == b.length && !memcmp(a.at, b.at, a.length);
}

static void replace_word(Words words, uint64_t *state, Text *out) {
  Word old = pick_word(words, NUMBER + below(state, NAME), state);
  Word new = pick_word(words, old.kind, state);
  if (old.kind == NUMBER) new.at = NUMBERS[below(state, COUNT_OF(NUMBERS))];
  if (old.kind == TYPE) new.at = TYPES[below(state, COUNT_OF(TYPES))];
  if (old.kind == NUMBER || old.kind == TYPE) new.length = strlen(new.at);
  bool everywhere = old.kind != VALUE && below(state, 3) > 0;
  FOR_EACH (word, words) {
    Word kept = word->at == old.at || (everywhere && same_word(*word, old)) ? new : *word;
    text_append(out, kept.at, kept.length);
  }
}

// Drops one line, or moves it before another.
static void move_line(Arena *arena, const char *text, uint64_t *state, Text *out) {
  Words lines = {0};
  for (const char *at = text; *at; at += LAST(lines).length) {
    size_t length = strcspn(at, "\n");
    PUSH(arena, lines, (Word){at, length + (at[length] == '\n')});
  }
  if (lines.count == 0) return;
  const Word *moved = &lines.at[below(state, lines.count)];
  const Word *place = below(state, 2) ? &lines.at[below(state, lines.count)] : NULL;
  FOR_EACH (line, lines) {
    if (line == place) text_append(out, moved->at, moved->length);
    if (line != moved) text_append(out, line->at, line->length);
  }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  uint64_t state = seed;
  if (size == 0 || memchr(data, 0, size) || below(&state, 100) < BYTE_MUTATIONS)
    return LLVMFuzzerMutate(data, size, capacity);
  Arena arena = {0};
  const char *text = arena_string(&arena, (const char *)data, size);
  Words words = {0};
  for (const char *at = text; *at; at += LAST(words).length) {
    Word word = word_at(at, words.count ? LAST(words).kind : OTHER);
    PUSH(&arena, words, word);
  }
  Text out = {.arena = &arena};
  if (words.count > 0 && below(&state, 5) > 0) replace_word(words, &state, &out);
  else move_line(&arena, text, &state, &out);
  if (out.length > 0 && out.length <= capacity) memcpy(data, out.at, size = out.length);
  arena_free(&arena);
  return size;
}
