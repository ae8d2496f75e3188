// A log is a series of dumps, each a header and a module, among whatever else went to stderr.
// Passes that run inside another (the inliner's) and the steps that the pipeliner prints belong to
// the pass around them.
#include "debug/triton/log_reader.h"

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

Compilations read_log(Arena *arena, const char *log) {
  Dumps dumps = read_dumps(arena, log);
  Compilations compilations = {0};
  for (int first = 0; first < dumps.count; first += LAST(compilations).count) {
    int count = compilation_length(arena, dumps.at + first, dumps.count - first);
    PUSH(arena, compilations, (Dumps){dumps.at + first, count});
  }
  return compilations;
}
