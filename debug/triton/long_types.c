#include "debug/triton/long_types.h"

#include "utils/bits.h"
#include "utils/text.h"
#include "utils/words.h"

#include <string.h>

enum { SHORTEST_NAMED = 80 };

// Zero if its brackets do not close on the line.
static size_t type_length(const char *type) {
  int depth = 0;
  for (const char *at = type; *at && *at != '\n'; at++) {
    depth += (*at == '<') - (*at == '>');
    if (*at == '>' && !depth) return (size_t)(at + 1 - type);
  }
  return 0;
}

static int number_of(Arena *arena, Strings *known, const char *type, size_t length) {
  for (int i = known->count - 1; i >= 0; i--)
    if (!strncmp(known->at[i], type, length)) return i;
  PUSH(arena, *known, arena_string(arena, type, length));
  return known->count - 1;
}

const char *with_long_types_named(Arena *arena, const char *text) {
  static const char START[] = "!llvm.struct<(";
  Strings types = {0};
  Text body = {.arena = arena}, aliases = {.arena = arena};
  for (const char *type; (type = strstr(text, START));) {
    size_t length = MAX(type_length(type), strlen(START));
    text_append(&body, text, (size_t)(type - text));
    if (length < SHORTEST_NAMED) text_append(&body, type, length);
    else text_format(&body, "!fields%d", number_of(arena, &types, type, length));
    text = type + length;
  }
  for (int i = 0; i < types.count; i++) text_format(&aliases, "!fields%d = %s ", i, types.at[i]);
  return arena_format(arena, "%s%s%s", text_string(&aliases), text_string(&body), text);
}
