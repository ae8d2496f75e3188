// What one line of a log or a bug report looks like. Lines are not NUL-terminated.
#pragma once

#include "utils/platform.h"
#include "utils/vec.h"

typedef struct Line {
  char *at;
  size_t length;
} Line;
typedef VEC(Line) Lines;

Lines split_lines(Arena *arena, FileData text);
Line line_from(Line line, size_t column);
Line without_indent(Line line);
bool line_starts(Line line, const char *word);
// These give the line's length if there is none.
size_t column_of(Line line, const char *word);
size_t column_of_opening(Line line); // Of a module or a function, outside comments.
size_t column_of_alias(Line line);   // Of the `#name = ` of a definition.

static inline bool line_has(Line line, const char *word) {
  return column_of(line, word) < line.length;
}

// What a logger puts before each line, such as "[rank0]: " or "12:00:01.5 INFO ". Numbers may vary
// from line to line, but one after a name or `=` tells processes apart.
typedef enum MarginMatch { MARGIN_ABSENT, MARGIN_SAME, MARGIN_OF_ANOTHER_PROCESS } MarginMatch;
// Sets `width` to that of the line's own margin; to 0 if it is absent.
MarginMatch match_margin(Line line, Line margin, size_t *width);

// The width of a progress bar that opens the line, which has no line end of its own; or 0.
size_t progress_bar_width(Line line);
// For a line without its margin. Both are false when in doubt.
bool starts_like_ir(Line line);
bool is_log_message(Line line);
// Python quotes a line of the program after such a message.
bool is_python_warning(Line line);
// Whether an indented op follows other text on the line.
bool holds_an_op(Line line);

typedef struct LineSyntax {
  int braces; // Opened less closed.
  bool ends_in_string, ends_in_comment;
} LineSyntax;

// `before` is that of the text which the line continues, or all zeros.
LineSyntax line_syntax(Line line, LineSyntax before);
