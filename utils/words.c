#include "utils/words.h"

#include "utils/text.h"

#include <string.h>

bool strings_contain(Strings strings, const char *wanted) {
  FOR_EACH (string, strings)
    if (!strcmp(*string, wanted)) return true;
  return false;
}

const char *shell_word(Arena *arena, const char *text) {
  const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
  if (*text && !text[strspn(text, plain)]) return text;
  Text quoted = {.arena = arena};
  for (; *text; text++) text_append(&quoted, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
  return arena_format(arena, "'%s'", text_string(&quoted));
}
