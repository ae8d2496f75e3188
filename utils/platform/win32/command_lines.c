// The C runtime takes a backslash for an escape only in a run of them that ends at a quote. cmd.exe
// knows no backslash, expands %NAME% even within quotes, and takes ^ for an escape outside them.
//
//   word      for a program    for cmd.exe
//   a b\      "a b\\"          "a b\\"
//   a"b       "a\"b"           "a"\^""b"
//   5%x       5%x              "5"%"x"        (no variable has a quote in its name)
#include "utils/platform/win32/command_lines.h"

#include <string.h>

// Each of the escapes starts with what the runtime reads as, or as part of, a quote.
static const char *quoted(Arena *arena, const char *word, const char *quote, const char *percent) {
  Text text = {.arena = arena};
  size_t backslashes = 0;
  for (const char *c = word;; c++) {
    const char *escape = *c == '"' ? quote : *c == '%' ? percent : *c ? NULL : "\"";
    if (escape) {
      text_append(&text, c - backslashes, backslashes);
      text_append(&text, escape, strlen(escape));
    } else {
      text_append(&text, c, 1);
    }
    if (!*c) return arena_format(arena, "\"%s", text.at);
    backslashes = *c == '\\' ? backslashes + 1 : 0;
  }
}

const char *command_line(Arena *arena, const char *const *argv) {
  Text line = {.arena = arena};
  for (const char *const *word = argv; *word; word++) {
    bool is_plain = **word && !strpbrk(*word, " \t\n\v\"*?");
    text_format(&line, "%s%s", word == argv ? "" : " ",
                is_plain ? *word : quoted(arena, *word, "\\\"", NULL));
  }
  return text_string(&line);
}

const char *shell_quote(Arena *arena, const char *word) {
  bool is_plain = *word && !strpbrk(word, " \t\n\v\"*?%^&|<>()!,;");
  return is_plain ? word : quoted(arena, word, "\"\\^\"\"", "\"%\"");
}
