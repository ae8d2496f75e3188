#include "compiler/pass_list.h"

#include "compiler/triton_flags.h"
#include "ir/attrs.h"
#include "ir/bridge/actions.h"
#include "passes/registry.h"
#include "utils/platform.h"

#include <limits.h>
#include <mlir-c/Pass.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BLANKS[] = " \t\r\n";

// Reading

PassEntry pass_entry_parse(Arena *arena, const char *word) {
  size_t length = strcspn(word, "=");
  return (PassEntry){arena_string(arena, word, length), word[length] ? word + length + 1 : NULL};
}

// Past the brace that closes the one at `text`; null if none does.
static const char *skip_options(const char *text) {
  for (int depth = 0; *text; text++) {
    if (*text == '"' || *text == '\'') text = strchr(text + 1, *text);
    if (!text) return NULL;
    depth += (*text == '{') - (*text == '}');
    if (depth == 0) return text + 1;
  }
  return NULL;
}

static bool is_module_anchor(const char *name) { return !strcmp(name, "builtin.module"); }

// Gives what follows the elements, or null if they are malformed.
static const char *parse_elements(Arena *arena, const char *text, const char *anchor, int depth,
                                  PassList *list) {
  for (;; text++) {
    text += strspn(text, BLANKS);
    PassEntry entry = {arena_string(arena, text, strcspn(text, "(){}, \t\r\n")), .anchor = anchor};
    text += strlen(entry.flag);
    text += strspn(text, BLANKS);
    if (*text == '(') {
      bool is_outermost =
          depth == 0 && (is_module_anchor(entry.flag) || !strcmp(entry.flag, "any"));
      if (anchor) return NULL;
      text = parse_elements(arena, text + 1, is_outermost ? NULL : entry.flag, depth + 1, list);
      if (!text || *text != ')') return NULL;
      text++;
    } else if (*entry.flag) {
      const char *end = *text == '{' ? skip_options(text) : text;
      if (!end) return NULL;
      if (end != text) entry.options = arena_string(arena, text + 1, (size_t)(end - text) - 2);
      text = end;
      PUSH(arena, *list, entry);
    }
    text += strspn(text, BLANKS);
    if (*text != ',') return text;
  }
}

bool pass_list_parse(Arena *arena, const char *pipeline, PassList *list, Error *error) {
  const char *end = parse_elements(arena, pipeline, NULL, 0, list);
  return (end && !*end) || fail(error,
                                "'%s' is not a pipeline of passes on the module or on its "
                                "functions",
                                pipeline);
}

static bool refuse_unknown(const char *flag, Error *error) {
  Arena arena = {0};
  const char *near = nearest_pass(&arena, flag);
  error_set(error, "there is no option or pass '--%s'%s", flag,
            near ? arena_format(&arena, "; did you mean '--%s'?", near) : "");
  arena_free(&arena);
  return false;
}

bool pass_entry_check(const PassEntry *entry, Error *error) {
  if (!pass_is_registered(entry->flag)) return refuse_unknown(entry->flag, error);
  Arena arena = {0};
  Text refusal = {.arena = &arena};
  Context context = mlirContextCreateWithThreading(false);
  MlirPassManager manager = mlirPassManagerCreateOnOperation(context, string_ref("builtin.module"));
  bool is_valid = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
      mlirPassManagerGetAsOpPassManager(manager), string_ref(pass_entry_element(&arena, entry, "")),
      append_to_text, &refusal));
  if (!is_valid)
    error_set(error, "--%s does not take the options '%s'", entry->flag,
              entry->options ? entry->options : "");
  mlirPassManagerDestroy(manager);
  mlirContextDestroy(context);
  arena_free(&arena);
  return is_valid;
}

// Writing

const char *pass_entry_element(Arena *arena, const PassEntry *entry, const char *defaults) {
  const char *options = arena_format(arena, "%s%s", defaults, entry->options ? entry->options : "");
  const char *call = *options ? arena_format(arena, "%s{%s}", entry->flag, options) : entry->flag;
  return entry->anchor ? arena_format(arena, "%s(%s)", entry->anchor, call) : call;
}

const char *pass_list_flags(Arena *arena, PassList list) {
  bool is_nested = false;
  FOR_EACH (entry, list) is_nested |= entry->anchor != NULL;
  Text text = {.arena = arena};
  FOR_EACH (entry, list) {
    if (entry != list.at) text_format(&text, is_nested ? "," : " ");
    if (is_nested) text_format(&text, "%s", pass_entry_element(arena, entry, ""));
    else if (!entry->options || !*entry->options) text_format(&text, "--%s", entry->flag);
    else text_format(&text, "--%s=%s", entry->flag, shell_quote(arena, entry->options));
  }
  const char *flags = text_string(&text);
  if (is_nested)
    flags = arena_format(arena, "--pass-pipeline=%s",
                         shell_quote(arena, arena_format(arena, "builtin.module(%s)", flags)));
  FOR_EACH (entry, list)
    if (entry->is_limited)
      flags = arena_format(arena, "%s --rewrite-limit=%d", flags, entry->rewrite_limit);
  return flags;
}

// Filters

void pass_filter_flags(PassFilter *filter, Flag flags[PASS_FILTER_FLAGS]) {
  flags[0] = (Flag){"--disable-pass", "NAME", "Leave out one optimization pass; may be repeated",
                    .strings = &filter->disabled};
  flags[1] = (Flag){"--opt-bisect-limit", "N", "Run only the first N optimizations; -1 numbers all",
                    .string = &filter->pass_limit};
  flags[2] = (Flag){"--rewrite-limit", "N", "Let the last optimization make only N rewrites",
                    .string = &filter->rewrite_limit};
}

// No limit is INT_MAX, and one that is not a number is negative.
static int limit_of(const char *text) {
  if (!text || !strcmp(text, "-1")) return INT_MAX;
  char *end = NULL;
  long long limit = strtoll(text, &end, 10);
  return end == text || *end || limit < 0 ? -1 : limit < INT_MAX ? (int)limit : INT_MAX;
}

static bool check_limit(const char *flag, const char *text, Error *error) {
  return limit_of(text) >= 0 || fail(error, "%s takes a number from -1 up, not '%s'", flag, text);
}

static bool check_disabled(const char *flag, PassList list, Error *error) {
  FOR_EACH (entry, list)
    if (!strcmp(entry->flag, flag))
      return is_optimization(flag) ||
             fail(error, "'%s' is not an optimization, and cannot be left out", flag);
  return fail(error, "the pipeline has no pass '%s'; tt-compile --print-pipeline lists it", flag);
}

bool pass_filter_check(const PassFilter *filter, PassList list, Error *error) {
  FOR_EACH (flag, filter->disabled)
    if (!check_disabled(*flag, list, error)) return false;
  return check_limit("--opt-bisect-limit", filter->pass_limit, error) &&
         check_limit("--rewrite-limit", filter->rewrite_limit, error);
}

static bool is_disabled(const PassFilter *filter, const char *flag) {
  return strings_contain(filter->disabled, flag) ||
         strings_contain(filter->disabled, step_containing(flag));
}

PassList pass_filter_apply(Arena *arena, const PassFilter *filter, PassList list) {
  PassList kept = {0};
  int number = 0;
  int last_optimization = -1;
  FOR_EACH (entry, list) {
    if (is_disabled(filter, entry->flag)) continue;
    if (is_optimization(entry->flag)) {
      if (++number > limit_of(filter->pass_limit)) continue;
      last_optimization = kept.count;
    }
    PUSH(arena, kept, *entry);
  }
  if (filter->rewrite_limit && last_optimization >= 0) {
    kept.at[last_optimization].is_limited = true;
    kept.at[last_optimization].rewrite_limit = limit_of(filter->rewrite_limit);
  }
  return kept;
}

const char *pass_filter_log(Arena *arena, const PassFilter *filter, PassList list) {
  Text log = {.arena = arena};
  int number = 0;
  FOR_EACH (entry, list) {
    if (is_disabled(filter, entry->flag) || !is_optimization(entry->flag)) continue;
    bool runs = ++number <= limit_of(filter->pass_limit);
    if (filter->pass_limit)
      text_format(&log, "BISECT: %srunning pass (%d) %s\n", runs ? "" : "NOT ", number,
                  entry->flag);
  }
  return text_string(&log);
}

// Rewrites

static bool count_rewrite(void *data, MlirStringRef pattern, Op op) {
  RewriteCounter *counter = data;
  Rewrite *last = &counter->last;
  if (last->number == (counter->pass.is_limited ? counter->pass.rewrite_limit : INT_MAX))
    return false;
  SourceLine source = {""};
  loc_source_line(op_loc(op), &source);
  last->number++;
  last->line = source.line;
  last->column = source.column;
  snprintf(last->file, sizeof last->file, "%s", source.file);
  snprintf(last->op, sizeof last->op, "%s", op_name(op));
  snprintf(last->pattern, sizeof last->pattern, "%.*s", (int)pattern.length,
           pattern.length ? pattern.data : "");
  if (counter->on_rewrite) counter->on_rewrite(last, counter->data);
  return true;
}

void count_rewrites(Context context, RewriteCounter *counter) {
  set_rewrite_filter(context, counter ? count_rewrite : NULL, counter);
}
