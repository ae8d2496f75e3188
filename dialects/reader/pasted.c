// Finds the IR in what people paste: a bug report with code fences, or the error output of a
// program that died. Every line of either may have a margin, such as "> " or "[rank0]: ".
#include "dialects/reader/pasted.h"

#include "utils/bits.h"
#include "utils/vec.h"

#include <string.h>

typedef struct Line {
  const char *at;
  size_t length;
} Line;
typedef VEC(Line) Lines;

// Lines from `first` to before `end`, less their first `margin` bytes.
typedef struct Excerpt {
  int first, end;
  size_t margin;
} Excerpt;

static Lines split_lines(Arena *arena, FileData text) {
  Lines lines = {0};
  for (const char *at = text.at, *end = at + text.size; at < end;) {
    const char *newline = memchr(at, '\n', end - at);
    PUSH(arena, lines, (Line){at, (newline ? newline : end) - at});
    at += LAST(lines).length + 1;
  }
  return lines;
}

static bool has_at(Line line, size_t column, const char *word) {
  size_t length = strlen(word);
  return column + length <= line.length && !memcmp(line.at + column, word, length);
}

// The line's length if the word is absent.
static size_t column_of(Line line, const char *word) {
  size_t column = 0;
  while (column < line.length && !has_at(line, column, word)) column++;
  return column;
}

// The first line from `first` on that holds the word; `end` if none does.
static int line_with(Lines lines, int first, int end, const char *word) {
  while (first < end && column_of(lines.at[first], word) == lines.at[first].length) first++;
  return first;
}

static bool opens_module(Line line, size_t margin) {
  return has_at(line, margin, "module ") || has_at(line, margin, "\"builtin.module\"");
}

static bool may_precede_module(Line line, size_t margin) {
  bool is_alias = has_at(line, margin, "#") || has_at(line, margin, "!");
  return line.length <= margin || has_at(line, margin, "//") ||
         (is_alias && has_at(line, margin + strcspn(line.at + margin, " \n"), " = "));
}

// The first reproducer: aliases, a module, and the resources that name its pipeline.
static bool find_reproducer(Lines lines, Excerpt *found) {
  int resource = line_with(lines, 0, lines.count, "mlir_reproducer:");
  int opening = line_with(lines, 0, resource, "{-#");
  int closing = line_with(lines, resource, lines.count, "#-}");
  if (opening == resource || closing == lines.count) return false;
  size_t margin = column_of(lines.at[opening], "{-#");
  int first = opening;
  while (first >= 0 && !opens_module(lines.at[first], margin)) first--;
  if (first < 0) return false;
  while (first > 0 && may_precede_module(lines.at[first - 1], margin)) first--;
  *found = (Excerpt){first, closing + 1, margin};
  return true;
}

static bool is_fence(Line line, size_t *margin) {
  *margin = strspn(line.at, "> \t");
  return has_at(line, *margin, "```") || has_at(line, *margin, "~~~");
}

static bool holds_ir(Lines lines, Excerpt block) {
  static const char *const signs[] = {"tt.func", "module {", "module attributes"};
  for (int i = 0; i < COUNT_OF(signs); i++)
    if (line_with(lines, block.first, block.end, signs[i]) < block.end) return true;
  return false;
}

// The first fenced block that holds IR.
static bool find_fenced(Lines lines, Excerpt *found) {
  size_t closing_margin = 0;
  for (int i = 0; i < lines.count; i++) {
    if (!is_fence(lines.at[i], &found->margin)) continue;
    found->first = ++i;
    while (i < lines.count && !is_fence(lines.at[i], &closing_margin)) i++;
    found->end = i;
    // An indented fence need not have indented contents.
    if (!memchr(lines.at[found->first - 1].at, '>', found->margin)) found->margin = 0;
    if (holds_ir(lines, *found)) return true;
  }
  return false;
}

// A lit test may hold several reproducers, or lines that only look like prose.
static bool is_test_file(FileData text) { return strstr(text.at, "// RUN:") != NULL; }

FileData blank_all_but_ir(Arena *arena, FileData text) {
  bool has_reproducer = strstr(text.at, "mlir_reproducer:") && !is_test_file(text);
  if (!has_reproducer && !strstr(text.at, "```") && !strstr(text.at, "~~~")) return text;
  Lines lines = split_lines(arena, text);
  Excerpt ir;
  if (!(has_reproducer && find_reproducer(lines, &ir)) && !find_fenced(lines, &ir)) return text;

  char *copy = arena_string(arena, text.at, text.size);
  for (int i = 0; i < lines.count; i++) {
    Line line = lines.at[i];
    bool is_ir = i >= ir.first && i < ir.end;
    memset(copy + (line.at - text.at), ' ', is_ir ? MIN(ir.margin, line.length) : line.length);
  }
  return (FileData){copy, text.size};
}
