#include "exec/launch/json_fields.h"

#include "utils/platform.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

bool field_error(const Reader *reader, Field field, const char *problem) {
  return fail(reader->error, "%s: %s%s%s", reader->path, field.name, *field.name ? ": " : "",
              problem);
}

bool field_expected(const Reader *reader, Field field, const char *what) {
  const char *got = json_object_to_json_string_ext(field.value, JSON_C_TO_STRING_NOSLASHESCAPE);
  return field_error(reader, field,
                     field.present
                         ? arena_format(reader->arena, "expected %s, got %.60s", what, got)
                         : arena_format(reader->arena, "missing; expected %s", what));
}

Field field_member(const Reader *reader, Field object, const char *key) {
  Field field = {
      .name = arena_format(reader->arena, "%s%s%s", object.name, *object.name ? "." : "", key)};
  field.present = json_object_object_get_ex(object.value, key, &field.value);
  return field;
}

Field field_item(const Reader *reader, Field array, int index) {
  return (Field){json_object_array_get_idx(array.value, (size_t)index),
                 arena_format(reader->arena, "%s[%d]", array.name, index), true};
}

bool field_is(Field field, json_type type) { return json_object_is_type(field.value, type); }

int field_length(Field field) {
  return field_is(field, json_type_array) ? (int)json_object_array_length(field.value) : -1;
}

bool field_check_keys(const Reader *reader, Field object, const char *keys) {
  if (!field_is(object, json_type_object)) return field_expected(reader, object, "an object");
  const char *list = arena_format(reader->arena, ", %s,", keys);
  json_object_object_foreach(object.value, key, value) {
    (void)value;
    if (strchr(key, ',') || !strstr(list, arena_format(reader->arena, ", %s,", key)))
      return field_error(
          reader, field_member(reader, object, key),
          arena_format(reader->arena, "unknown field; the fields here are %s", keys));
  }
  return true;
}

bool field_integer(const Reader *reader, Field field, int64_t least, int64_t most, int64_t *value) {
  *value = json_object_get_int64(field.value);
  bool whole =
      field_is(field, json_type_int) ||
      (field_is(field, json_type_double) && json_object_get_double(field.value) == (double)*value);
  if (whole && *value >= least && *value <= most) return true;
  return field_expected(
      reader, field,
      arena_format(reader->arena, "an integer from %" PRId64 " to %" PRId64, least, most));
}

bool field_option(const Reader *reader, Field object, const char *key, bool power_of_two,
                  int *count) {
  enum { LARGEST_OPTION = 1024 };
  Field field = field_member(reader, object, key);
  int64_t value;
  if (!field.value) return true;
  if (!field_integer(reader, field, power_of_two, LARGEST_OPTION, &value)) return false;
  if (power_of_two && (value & (value - 1))) return field_expected(reader, field, "a power of two");
  *count = (int)value;
  return true;
}

const char *field_string(const Reader *reader, Field field, const char *what) {
  const char *text = field_is(field, json_type_string) ? json_object_get_string(field.value) : "";
  if (*text && strlen(text) == (size_t)json_object_get_string_len(field.value))
    return arena_string(reader->arena, text, strlen(text));
  field_expected(reader, field, what);
  return NULL;
}

static int line_at(const char *text, size_t offset) {
  int line = 1;
  for (size_t i = 0; i < offset && text[i]; i++) line += text[i] == '\n';
  return line;
}

const char *read_json_text(Arena *arena, const char *path, Error *error) {
  static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
  FileData file;
  if (!read_file(arena, path, &file, error)) return NULL;
  if (strlen(file.at) != file.size || file.size >= INT_MAX) {
    error_set(error, "%s: not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    return NULL;
  }
  size_t mark = strlen(BYTE_ORDER_MARK);
  return file.at + (strncmp(file.at, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
}

Json *parse_json_object(const Reader *reader) {
  json_tokener *tokener = json_tokener_new();
  json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
  Json *root = json_tokener_parse_ex(tokener, reader->text, (int)strlen(reader->text) + 1);
  enum json_tokener_error problem = json_tokener_get_error(tokener);
  int line = line_at(reader->text, json_tokener_get_parse_end(tokener));
  json_tokener_free(tokener);
  if (json_object_is_type(root, json_type_object)) return root;
  if (problem == json_tokener_success)
    error_set(reader->error, "%s: expected a JSON object", reader->path);
  else
    error_set(reader->error, "%s:%d: not JSON: %s", reader->path, line,
              json_tokener_error_desc(problem));
  json_object_put(root);
  return NULL;
}
