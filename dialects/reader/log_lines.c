#include "dialects/reader/log_lines.h"

#include "utils/bits.h"

#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME DIGITS LOWER UPPER "_"

Lines split_lines(Arena *arena, FileData text) {
  Lines lines = {0};
  for (char *at = text.at, *end = at + text.size; at < end;) {
    const char *newline = memchr(at, '\n', end - at);
    PUSH(arena, lines, (Line){at, (newline ? newline : end) - at});
    at += LAST(lines).length + 1;
  }
  return lines;
}

Line line_from(Line line, size_t column) {
  column = MIN(column, line.length);
  return (Line){line.at + column, line.length - column};
}

static bool starts_with_one_of(Line line, const char *characters) {
  return line.length && *line.at && strchr(characters, *line.at);
}

static Line past(Line line, const char *characters) {
  while (starts_with_one_of(line, characters)) line = line_from(line, 1);
  return line;
}

Line without_indent(Line line) { return past(line, " \t"); }

bool line_starts(Line line, const char *word) {
  size_t length = strlen(word);
  return length <= line.length && !memcmp(line.at, word, length);
}

static bool starts_with_any(Line line, const char *const *words) {
  while (*words && !line_starts(line, *words)) words++;
  return *words;
}

size_t column_of(Line line, const char *word) {
  size_t column = 0;
  while (column < line.length &&
         (line.at[column] != *word || !line_starts(line_from(line, column), word)))
    column++;
  return column;
}

size_t column_of_opening(Line line) {
  static const char *const openings[] = {
      "module {",       "module attributes", "module @",  "\"builtin.module\"(",
      "tt.func public", "tt.func private",   "tt.func @", "llvm.func @"};
  size_t column = line.length;
  for (int i = 0; i < COUNT_OF(openings); i++) column = MIN(column, column_of(line, openings[i]));
  return column < column_of(line, "//") ? column : line.length;
}

size_t column_of_alias(Line line) {
  static const char *const values[] = {" = loc(", " = #", " = !", " = tensor<", NULL};
  for (size_t column = 0; column < line.length; column++)
    if (starts_with_one_of(line_from(line, column), "#!") &&
        starts_with_any(past(line_from(line, column + 1), NAME), values))
      return column;
  return line.length;
}

// Margins

MarginMatch match_margin(Line line, Line margin, size_t *width) {
  MarginMatch match = MARGIN_SAME;
  Line rest = line;
  bool follows_name = false;
  *width = 0;
  while ((margin = without_indent(margin)).length) {
    rest = without_indent(rest);
    size_t expected = margin.length - past(margin, DIGITS).length;
    size_t found = rest.length - past(rest, DIGITS).length;
    if (expected ? !found : !rest.length || *rest.at != *margin.at) return MARGIN_ABSENT;
    if (expected && follows_name && (found != expected || memcmp(rest.at, margin.at, found) != 0))
      match = MARGIN_OF_ANOTHER_PROCESS;
    follows_name =
        starts_with_one_of(margin, LOWER "=") && starts_with_one_of(line_from(margin, 1), DIGITS);
    margin = line_from(margin, MAX(expected, 1));
    rest = line_from(rest, MAX(found, 1));
  }
  *width = line.length - rest.length;
  return match;
}

// Kinds of line

// As in "Epoch 1:  5%|#   | 1/20 [00:01<00:30,  1.1s/it]".
size_t progress_bar_width(Line line) {
  size_t bar = column_of(line, "%|");
  if (bar == line.length || bar > column_of(line, "\"") || bar > column_of(line, "//")) return 0;
  size_t end = bar + column_of(line_from(line, bar), "]");
  return end < line.length ? end + 1 : 0;
}

bool starts_like_ir(Line line) {
  static const char *const starts[] = {"module", "builtin.",   "tt.",     "ttg.", "ttng.", "func.",
                                       "llvm.",  "scf.",       "arith.",  "gpu.", "cf.",   "%",
                                       "\"tt.",  "\"builtin.", "\"llvm.", "{-#",  NULL};
  line = without_indent(line);
  return starts_with_any(line, starts) ||
         (starts_with_one_of(line, "#!") &&
          line_starts(without_indent(past(line_from(line, 1), NAME)), "="));
}

// "[rank0]: ..." and "[W102 12:00:01 init.cpp:7] ...", but no list of IR's.
static bool starts_with_tag(Line line) {
  Line tag = {line.at, column_of(line, "]")};
  return line_starts(line, "[") && !line_has(tag, ", ") && !line_has(tag, "%") &&
         starts_with_one_of(past(line_from(line, tag.length + 1), ": "), NAME "[") &&
         !line_starts(line_from(line, tag.length), "] :");
}

static bool starts_with_time(Line line) {
  Line rest = past(line, DIGITS);
  return rest.at != line.at && starts_with_one_of(rest, "-:/") &&
         starts_with_one_of(line_from(rest, 1), DIGITS);
}

// Three words or more, with none of IR's punctuation.
static bool is_prose(Line line) {
  Line second = without_indent(past(line, NAME)), third = without_indent(past(second, NAME "."));
  return starts_with_one_of(second, NAME) && starts_with_one_of(third, NAME) &&
         !past(line, NAME " .,:/-").length;
}

// As in "/lib/a.py:12: UserWarning: ...".
bool is_python_warning(Line line) {
  size_t column = column_of(line, "Warning: ");
  return column < column_of(line, "\"") && column < column_of(line, "//") && !starts_like_ir(line);
}

bool is_log_message(Line line) {
  bool names_process = line_starts(line, "(") && column_of(line, " pid=") < column_of(line, ")");
  if (is_python_warning(line) || line_starts(line, "{'") || names_process) return true;
  if (!starts_with_one_of(line, NAME "[") || starts_like_ir(line)) return false;
  Line after_word = past(line, NAME "./-");
  bool is_key = line_starts(without_indent(after_word), "=");
  return starts_with_tag(line) || starts_with_time(line) || is_prose(line) ||
         (starts_with_one_of(line, UPPER) && !is_key) ||
         (starts_with_one_of(line, LOWER) && line_starts(after_word, ":"));
}

bool holds_an_op(Line line) {
  while (line.length) {
    line = without_indent(line_from(line, column_of(line, "  ")));
    if (starts_like_ir(line) || line_starts(line, "}")) return true;
  }
  return false;
}

LineSyntax line_syntax(Line line, LineSyntax before) {
  LineSyntax syntax = before;
  for (size_t i = 0; i < line.length && !syntax.ends_in_comment; i++) {
    char c = line.at[i];
    if (c == '"') syntax.ends_in_string = !syntax.ends_in_string;
    else if (syntax.ends_in_string) i += c == '\\';
    else if (c == '/') syntax.ends_in_comment = line_starts(line_from(line, i), "//");
    else syntax.braces += (c == '{') - (c == '}');
  }
  return syntax;
}
