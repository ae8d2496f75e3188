// Joins the lines that a terminal or a log viewer has broken at its width:
//
//     %0 = arith.addi %a, %b : ten          %0 = arith.addi %a, %b : tensor<8xi32>
//   sor<8xi32>                        =>
//
// Each line end moves to the end of the joined line, so later lines keep their numbers. Joining
// could harm valid IR, so it needs evidence: printed IR is indented, and here every line that is
// not follows one of the greatest width.
#include "dialects/reader/log_lines.h"
#include "dialects/reader/pasted.h"
#include "utils/bits.h"

#include <string.h>

enum { NARROWEST_TERMINAL = 60, MAX_PIECES = 32 }; // The latter of one broken line.

static size_t width_of(Line line) {
  size_t width = 0;
  for (size_t i = 0; i < line.length; i++) width += (line.at[i] & 0xC0) != 0x80;
  return width;
}

static int first_opening(Lines lines) {
  int i = 0;
  while (i < lines.count && column_of_opening(lines.at[i]) == lines.at[i].length) i++;
  return i;
}

static bool is_fragment(Line line) {
  return line.length && !strchr(" \t}#^", *line.at) && !line_starts(line, "//") &&
         !starts_like_ir(line) && !is_log_message(line);
}

static bool shows_wrapping(Lines lines, int opening, Line margin, size_t width) {
  bool has_break = false, has_other_fragment = false;
  for (int i = opening + 1; i < lines.count; i++) {
    size_t own_margin = 0, width_before = width_of(lines.at[i - 1]);
    match_margin(lines.at[i], margin, &own_margin);
    Line line = line_from(lines.at[i], own_margin);
    // Spaces at the end of a line may have been trimmed.
    if (is_fragment(line)) *(width_before + 1 >= width ? &has_break : &has_other_fragment) = true;
    has_break |= width_before == width &&
                 line_syntax(lines.at[i - 1], (LineSyntax){0}).ends_in_string &&
                 line_has(lines.at[i - 1], " = ");
    // What follows the last op may be any log.
    if (has_other_fragment && line_starts(line, "  ") && starts_like_ir(line)) return false;
  }
  return has_break;
}

// Between tokens a line end does no harm, so a line that may stand alone is left alone.
static bool continues(Line next, Line margin, LineSyntax before) {
  size_t own_margin = 0;
  match_margin(next, margin, &own_margin);
  if (before.ends_in_string) return true;
  return !own_margin && (before.ends_in_comment ? is_fragment(next) : !line_starts(next, " "));
}

static FileData join_lines(Arena *arena, FileData text, Lines lines, Line margin, size_t width) {
  FileData joined = {NEW(arena, char, text.size + (size_t)lines.count + 2), 0};
  size_t line_ends = 0;
  LineSyntax syntax = {0};
  FOR_EACH (line, lines) {
    memcpy(joined.at + joined.size, line->at, line->length);
    joined.size += line->length;
    line_ends++;
    syntax = line_syntax(*line, syntax);
    bool lost_space = syntax.ends_in_string && width_of(*line) + 1 == width;
    if (lost_space) joined.at[joined.size++] = ' ';
    if ((lost_space || width_of(*line) == width) && line != &LAST(lines) &&
        continues(line[1], margin, syntax))
      continue;
    memset(joined.at + joined.size, '\n', line_ends);
    joined.size += line_ends;
    line_ends = 0;
    syntax = (LineSyntax){0};
  }
  return joined;
}

FileData join_wrapped_lines(Arena *arena, FileData text) {
  Arena scratch = {0};
  Lines lines = split_lines(&scratch, text);
  int opening = first_opening(lines);
  size_t width = 0;
  for (int i = opening; i < lines.count; i++) width = MAX(width, width_of(lines.at[i]));
  if (width >= NARROWEST_TERMINAL && !is_test_file(text)) {
    Line margin = {lines.at[opening].at, column_of_opening(lines.at[opening])};
    if (shows_wrapping(lines, opening, margin, width))
      text = join_lines(arena, text, lines, margin, width);
  }
  arena_free(&scratch);
  return text;
}

// Printed IR indents all but the module's own lines, and its aliases, by two or more.
static bool is_stray(Lines lines, int opening, int index) {
  size_t body = column_of_opening(lines.at[opening]) + 2;
  Line line = without_indent(lines.at[index]);
  if (!is_fragment(line) || lines.at[index].length - line.length >= body) return false;
  int next = MAX(index, opening) + 1;
  for (int i = next; i < MIN(next + MAX_PIECES, lines.count); i++)
    if (starts_like_ir(lines.at[i]))
      return lines.at[i].length - without_indent(lines.at[i]).length >= body;
  return false;
}

int find_stray_line(FileData text, int first, int last) {
  Arena scratch = {0};
  Lines lines = split_lines(&scratch, text);
  int opening = first_opening(lines), found = 0;
  for (int number = MAX(first, 1); number <= MIN(last, lines.count) && !found; number++)
    if (opening < lines.count && is_stray(lines, opening, number - 1)) found = number;
  arena_free(&scratch);
  return is_test_file(text) ? 0 : found;
}
