// A log is a series of dumps, each a header and a module, among whatever else went to stderr.
// Passes that run inside another (the inliner's) and the steps that the pipeliner prints belong to
// the pass around them.
#include "debug/triton/log_reader.h"

#include "dialects/reader/log_lines.h"
#include "utils/bits.h"
#include "utils/text.h"

#include <string.h>

static const char HEADER[] = "// -----// ";

static const char *next_line(const char *line) {
  line += strcspn(line, "\n");
  return line + (*line == '\n');
}

static bool is_alias(const char *line) { return *line == '#' || *line == '!'; }

// A module's own lines are indented, but for the first and the last; aliases surround it.
static void split_body(Arena *arena, const char *body, Dump *dump) {
  Text module = {.arena = arena};
  Text rest = {.arena = arena};
  enum { BEFORE, INSIDE, AFTER, PAST } place = BEFORE;
  for (const char *line = body, *end; *line; line = end) {
    end = next_line(line);
    bool opens = starts_with(line, "module") || starts_with(line, "\"builtin.module\"");
    if (place == BEFORE && opens) place = INSIDE;
    if (place == AFTER && !is_alias(line) && *line != '\n') place = PAST;
    bool is_ir = place == INSIDE || (place != PAST && is_alias(line));
    text_append(is_ir ? &module : &rest, line, (size_t)(end - line));
    if (place == INSIDE && *line == '}') place = AFTER;
  }
  dump->module = place >= AFTER ? module.at : NULL;
  dump->rest = text_string(&rest);
}

// "IR Dump Before Name (flag) ('builtin.module' operation) //----- //"; newer versions of MLIR have
// "Name: flag{options}".
static bool read_header(Arena *arena, const char *header, Dump *dump) {
  static const char BEFORE[] = "IR Dump Before ", AFTER[] = "IR Dump After ";
  dump->is_after = starts_with(header, AFTER);
  if (!dump->is_after && !starts_with(header, BEFORE)) return false;
  const char *name = header + strlen(dump->is_after ? AFTER : BEFORE);
  const char *parenthesis = strstr(name, " (");
  const char *colon = strstr(name, ": ");
  const char *flag = name;
  if (parenthesis && parenthesis[2] != '\'') flag = parenthesis + 2;
  if (colon && (!parenthesis || colon < parenthesis)) flag = colon + 2;
  dump->flag = arena_string(arena, flag, strcspn(flag, " ){"));
  dump->has_failed = strstr(name, " Failed") != NULL;
  dump->is_nested = strstr(name, "' operation") && !strstr(name, "'builtin.module' operation");
  return true;
}

static Dumps read_dumps(Arena *arena, const char *log) {
  Dumps dumps = {0};
  bool is_inlining = false;
  for (const char *header = strstr(log, HEADER), *next; header; header = next) {
    const char *body = next_line(header);
    next = strstr(body, HEADER);
    header += strlen(HEADER);
    Dump dump = {0};
    if (!read_header(arena, arena_string(arena, header, (size_t)(body - header)), &dump)) continue;
    if (dump.is_nested && is_inlining && !dump.has_failed) continue;
    is_inlining = !dump.is_after && strstr(dump.flag, "inline");
    split_body(arena, next ? arena_string(arena, body, (size_t)(next - body)) : body, &dump);
    PUSH(arena, dumps, dump);
  }
  return dumps;
}

static bool is_lowered(const char *module) {
  return strstr(module, "llvm.func") && !strstr(module, "tt.func");
}

Stage stage_of_text(const char *module) {
  return is_lowered(module)               ? STAGE_LLVM
         : strstr(module, ".num-warps\"") ? STAGE_TTGIR
                                          : STAGE_TTIR;
}

const char *kernel_of_text(Arena *arena, const char *module) {
  static const char PUBLIC[] = "tt.func public @";
  const char *name = module ? strstr(module, PUBLIC) : NULL;
  if (!name) return "";
  return arena_string(arena, name + strlen(PUBLIC), strcspn(name + strlen(PUBLIC), "("));
}

// A compilation only moves forward, so one that goes back, or changes kernel, is the next one.
static int compilation_length(Arena *arena, const Dump *dumps, int count) {
  const char *kernel = kernel_of_text(arena, dumps->module);
  Stage stage = STAGE_TTIR;
  for (int i = 0; i < count; i++) {
    if (dumps[i].has_failed) return i + 1;
    if (!dumps[i].module) continue;
    const char *own = kernel_of_text(arena, dumps[i].module);
    if (stage_of_text(dumps[i].module) < stage || (*own && *kernel && strcmp(own, kernel) != 0))
      return i;
    stage = stage_of_text(dumps[i].module);
  }
  return count;
}

// Margins

// What stands before the first dump's module, such as "[rank0]: " or a time.
static Line find_margin(Lines lines) {
  bool is_in_dump = false;
  FOR_EACH (line, lines) {
    is_in_dump = is_in_dump || line_has(*line, HEADER);
    if (is_in_dump && column_of_opening(*line) < line->length)
      return (Line){line->at, column_of_opening(*line)};
  }
  return (Line){0};
}

// The text of one process, without margins. The lines of the others stay.
static const char *take_process(Arena *arena, Lines *lines) {
  Line margin = find_margin(*lines);
  size_t gap = 0; // A match leaves out the spaces that end the margin.
  while (gap < margin.length && strchr(" \t", margin.at[margin.length - gap - 1])) gap++;
  Text text = {.arena = arena};
  int others = 0;
  FOR_EACH (line, *lines) {
    size_t width = 0;
    MarginMatch match = match_margin(*line, margin, &width);
    if (match == MARGIN_OF_ANOTHER_PROCESS) {
      lines->at[others++] = *line;
      continue;
    }
    Line own = line_from(*line, width);
    if (match == MARGIN_SAME)
      own = line_from(own, MIN(gap, own.length - without_indent(own).length));
    text_append(&text, own.at, own.length);
    text_append(&text, "\n", 1);
  }
  lines->count = others;
  return text_string(&text);
}

Compilations read_log(Arena *arena, const char *log) {
  Compilations compilations = {0};
  for (Lines lines = split_lines(arena, (FileData){(char *)log, strlen(log)}); lines.count;) {
    Dumps dumps = read_dumps(arena, take_process(arena, &lines));
    if (dumps.count) LAST(dumps).is_last = true;
    for (int first = 0; first < dumps.count; first += LAST(compilations).count) {
      int count = compilation_length(arena, dumps.at + first, dumps.count - first);
      PUSH(arena, compilations, (Dumps){dumps.at + first, count});
    }
  }
  return compilations;
}
