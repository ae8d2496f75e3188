// Finds the IR in what people paste, and blanks the rest, so that no line or column moves:
//
//   [rank0]: Traceback (most recent call last):
//   [rank0]: module {                                        module {
//   WARNING: low on memory                         =>
//   [rank0]:   tt.func public @k() {                           tt.func public @k() {
//
// It takes the first code fence that holds IR, and in that the first reproducer's module, or else
// the first module. A line within the module is dropped only if it cannot be IR.
#include "dialects/reader/pasted.h"

#include "dialects/reader/log_lines.h"

#include <ctype.h>

typedef struct Paste {
  const char *text;
  Lines lines;
  int first, end; // The lines that may still be IR.
  Damage *damage;
} Paste;

static void blank(Line line, size_t width) { memset(line.at, ' ', width); }
static bool is_blank(Line line) { return !without_indent(line).length; }
static bool is_comment(Line line) { return line_starts(without_indent(line), "//"); }
static bool has_opening(Line line) { return column_of_opening(line) < line.length; }

// The first line from `first` on that holds the word; the end if none does.
static int line_with(const Paste *paste, int first, const char *word) {
  while (first < paste->end && !line_has(paste->lines.at[first], word)) first++;
  return first;
}

static int first_opening(const Paste *paste, int first, int end) {
  while (first < end && !has_opening(paste->lines.at[first])) first++;
  return first;
}

// Where the IR starts

static bool is_fence(Line line) {
  while (line.length && strchr("> \t", *line.at)) line = line_from(line, 1);
  return line_starts(line, "```") || line_starts(line, "~~~");
}

static bool narrow_to_fence(Paste *paste) {
  for (int i = 0; i < paste->lines.count; i++) {
    if (!is_fence(paste->lines.at[i])) continue;
    int first = ++i;
    while (i < paste->lines.count && !is_fence(paste->lines.at[i])) i++;
    if (first_opening(paste, first, i) == i) continue;
    paste->first = first;
    paste->end = i;
    return true;
  }
  return false;
}

static int find_opening(const Paste *paste) {
  int resource = line_with(paste, paste->first, "mlir_reproducer:");
  for (int i = resource - 1; resource < paste->end && i >= paste->first; i--) {
    Line line = paste->lines.at[i], opening = line_from(line, column_of_opening(line));
    if (line_starts(opening, "module") || line_starts(opening, "\"builtin")) return i;
  }
  return first_opening(paste, paste->first, paste->end);
}

// Blanks each line's margin, and the lines of other processes. False if there is no margin.
static bool blank_margins(Arena *arena, const Paste *paste, Line opening) {
  size_t length = column_of_opening(opening);
  Line margin = {arena_string(arena, opening.at, length), length};
  if (is_blank(margin)) return false;
  for (Line *line = paste->lines.at + paste->first; line < paste->lines.at + paste->end; line++) {
    size_t width = 0;
    if (match_margin(*line, margin, &width) == MARGIN_OF_ANOTHER_PROCESS) width = line->length;
    blank(*line, width);
    *line = line_from(*line, width + (width && line_starts(line_from(*line, width), " ")));
  }
  return true;
}

static bool heads_dump(Line line) { return line_starts(line, "// -----// IR Dump"); }

// Whether all before the opening may be taken for IR, as in a file that is only IR.
static bool is_ir_from_start(const Paste *paste, int opening) {
  int first = paste->first;
  while (first < opening &&
         (is_blank(paste->lines.at[first]) || is_comment(paste->lines.at[first])))
    if (heads_dump(paste->lines.at[first++])) return false;
  return starts_like_ir(paste->lines.at[first]) && first_opening(paste, first, opening) == opening;
}

static bool separates_modules(Line line) { return line_starts(without_indent(line), "// -----"); }

// The aliases before the module belong to it. The first may follow other text on its line.
static void narrow_to_aliases(Paste *paste, int opening) {
  int first = opening;
  for (; first > paste->first && !separates_modules(paste->lines.at[first]); first--) {
    Line line = paste->lines.at[first - 1];
    if (is_blank(line) || is_comment(line)) continue;
    if (column_of_alias(line) == line.length) break;
    blank(line, column_of_alias(line));
  }
  paste->first = first;
}

// Where it ends, and what is mixed in

static void note_damage(const Paste *paste, Line line, const char *cause) {
  if (!paste->damage->cause) *paste->damage = (Damage){(size_t)(line.at - paste->text), cause};
}

static bool may_follow_module(Line line) {
  line = without_indent(line);
  return !line.length || (is_comment(line) && !separates_modules(line)) ||
         (starts_like_ir(line) && !line_starts(line, "module"));
}

static bool is_quoted_python(Line line) {
  return line_starts(line, "  ") && isalpha((unsigned char)*line_from(line, 2).at) &&
         !starts_like_ir(line) && !line_has(line, " loc(");
}

// A log that was cut short may end within a location, which the IR can do without.
static bool is_unfinished_location(Line line) {
  int depth = 0;
  for (size_t i = 0; i < line.length; i++) depth += (line.at[i] == '(') - (line.at[i] == ')');
  return line_starts(without_indent(line), "#loc") && (depth > 0 || !line_has(line, "("));
}

static void follow_module(Paste *paste, int opening, bool is_among_other_text) {
  int depth = 0;
  bool is_in_resources = false, has_body = false, follows_warning = false;
  for (int i = paste->first; i < paste->end; i++) {
    Line line = paste->lines.at[i];
    bool is_message =
        !is_in_resources && (is_log_message(line) || (follows_warning && is_quoted_python(line)));
    follows_warning = is_python_warning(line);
    if (has_body && !depth && (is_message || (is_among_other_text && !may_follow_module(line)))) {
      paste->end = i;
    } else if (is_message) {
      if (holds_an_op(line))
        note_damage(paste, line, "a log message is mixed into this line of IR; delete the message");
      blank(line, line.length);
    } else {
      LineSyntax syntax = line_syntax(line, (LineSyntax){0});
      if (syntax.ends_in_string)
        note_damage(paste, line,
                    "this line ends inside a string; if it was wrapped when it was copied, or a "
                    "log message broke it, join its parts again");
      is_in_resources |= line_starts(without_indent(line), "{-#");
      depth += syntax.braces;
      is_in_resources &= depth > 0;
      has_body |= i >= opening && (depth > 0 || line_has(line, "}"));
    }
  }
}

static void keep_only_ir(Arena *arena, Paste *paste, bool is_test) {
  if (!narrow_to_fence(paste) && is_test) return;
  FOR_EACH (line, paste->lines) blank(*line, progress_bar_width(*line));
  int opening = find_opening(paste);
  if (opening == paste->end) return;
  Line line = paste->lines.at[opening];
  // In `%0 = op ... tt.func` or `#a = ... module {`, what comes first is no margin.
  bool has_margin =
      !(starts_like_ir(line) && column_of_opening(line)) && blank_margins(arena, paste, line);
  if (paste->end - 1 > opening && is_unfinished_location(paste->lines.at[paste->end - 1]))
    paste->end--;
  bool is_plain = is_ir_from_start(paste, opening);
  if (!is_plain) narrow_to_aliases(paste, opening);
  follow_module(paste, opening, has_margin || !is_plain);
}

FileData blank_all_but_ir(Arena *arena, FileData text, Damage *damage) {
  Arena scratch = {0};
  FileData copy = {arena_string(&scratch, text.at, text.size), text.size};
  Paste paste = {copy.at, split_lines(&scratch, copy), .damage = damage};
  paste.end = paste.lines.count;
  keep_only_ir(&scratch, &paste, is_test_file(text));
  for (int i = 0; i < paste.lines.count; i++)
    if (i < paste.first || i >= paste.end) blank(paste.lines.at[i], paste.lines.at[i].length);
  if (memcmp(copy.at, text.at, text.size) != 0) text.at = arena_string(arena, copy.at, copy.size);
  arena_free(&scratch);
  return text;
}
