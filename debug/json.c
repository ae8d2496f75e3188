// The keys are described in docs/bisecting.md.
#include "debug/finding.h"
#include "debug/report.h"
#include "utils/text.h"

#include <json-c/json.h>
#include <limits.h>

static json_object *add(json_object *object, const char *key, json_object *value) {
  json_object_object_add(object, key, value);
  return value;
}

static json_object *string_or_null(const char *text) {
  if (!text || !*text) return NULL;
  Arena arena = {0};
  json_object *string = json_object_new_string(valid_utf8(&arena, text));
  arena_free(&arena);
  return string;
}

static void add_string(json_object *object, const char *key, const char *text) {
  add(object, key, string_or_null(text));
}

static void add_int(json_object *object, const char *key, int64_t value) {
  add(object, key, json_object_new_int64(value));
}

static void add_source(json_object *object, const char *file, int line, int column) {
  json_object *source = add(object, "source", *file ? json_object_new_object() : NULL);
  if (!source) return;
  add_string(source, "file", file);
  add_int(source, "line", line);
  add_int(source, "column", column);
}

static json_object *verdict_json(const Bisection *b, int index) {
  const Snapshot *snapshot = &b->snapshots.at[index];
  const Judgement *judgement = snapshot->judgement;
  json_object *object = json_object_new_object();
  add_int(object, "index", index);
  add_string(object, "pass", snapshot->pass.flag);
  add_string(object, "verdict", verdict_name(judgement->verdict));
  add_string(object, "device", judgement->was_run ? device_name(judgement->device) : NULL);
  add_string(object, "message", judgement->fault.message);
  return object;
}

static json_object *wrong_buffer_json(const WrongBuffer *wrong) {
  json_object *object = json_object_new_object();
  add_string(object, "buffer", wrong->name);
  add_int(object, "wrong_elements", wrong->wrong);
  add_int(object, "written_elements", wrong->written);
  add_int(object, "index", wrong->index);
  add_string(object, "position", wrong->position);
  add_string(object, "got", wrong->got.at);
  add_string(object, "expected", wrong->expected.at);
  add(object, "allowed", json_object_new_double(wrong->allowed));
  add_source(object, wrong->source.file, wrong->source.line, wrong->source.column);
  return object;
}

static json_object *rewrite_json(const Narrowing *narrowing) {
  const Rewrite *rewrite = &narrowing->rewrite;
  if (!rewrite->number) return NULL;
  json_object *object = json_object_new_object();
  add_int(object, "number", rewrite->number);
  add_int(object, "count", narrowing->rewrite_count);
  add_string(object, "op", rewrite->op);
  add_string(object, "pattern", rewrite->pattern);
  add_source(object, rewrite->file, rewrite->line, rewrite->column);
  return object;
}

static json_object *failure_json(const Bisection *b, const char *command) {
  const Judgement *judgement = b->snapshots.at[b->culprit].judgement;
  const FaultPlace *source = &judgement->fault.source;
  json_object *object = verdict_json(b, b->culprit);
  add_source(object, source->file, source->line, source->column);
  add_string(object, "output", judgement->output);
  json_object *buffers = add(object, "wrong_buffers", json_object_new_array());
  for (int i = 0; i < judgement->wrong_buffer_count; i++)
    json_object_array_add(buffers, wrong_buffer_json(&judgement->wrong_buffers[i]));
  add(object, "rewrite", rewrite_json(&b->narrowing));
  add_string(object, "diff", diff_text(b->arena, culprit_diff(b), INT_MAX));
  add_string(object, "command", command);
  return object;
}

const char *finding_json(const Bisection *b, const char *command) {
  static const char *const CONCLUSIONS[] = {
      [CONCLUSION_GOOD] = "good", [CONCLUSION_BAD] = "bad", [CONCLUSION_UNJUDGED] = "unjudged"};
  json_object *root = json_object_new_object();
  add_string(root, "input", b->name);
  add_string(root, "conclusion", CONCLUSIONS[bisection_conclusion(b)]);
  add_string(root, "first_bad_pass", b->culprit ? b->snapshots.at[b->culprit].pass.flag : NULL);
  add(root, "failure", b->culprit ? failure_json(b, command) : NULL);
  json_object *passes = add(root, "passes", json_object_new_array());
  for (int i = 1; i < b->snapshots.count; i++) json_object_array_add(passes, verdict_json(b, i));
  json_object *unjudged = add(root, "unjudged", json_object_new_array());
  for (int i = 1; i < b->snapshots.count; i++)
    if (bisection_leaves_unjudged(b, i)) json_object_array_add(unjudged, json_object_new_int(i));
  json_object *notes = add(root, "notes", json_object_new_array());
  Strings caveats = bisection_caveats(b);
  FOR_EACH (caveat, caveats) json_object_array_add(notes, string_or_null(*caveat));
  const int style =
      JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
  const char *text = arena_format(b->arena, "%s\n", json_object_to_json_string_ext(root, style));
  json_object_put(root);
  return text;
}
