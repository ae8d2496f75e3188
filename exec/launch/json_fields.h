// Checked reading of JSON. A value travels with its name, so that a message can read
// "launch.json: args[1].descriptor.shape[0]: ...". Failures set the reader's error.
#pragma once

#include "utils/arena.h"
#include "utils/error.h"

#include <json-c/json.h>

typedef struct json_object Json;

typedef struct {
  Arena *arena;
  const char *path, *text;
  Error *error;
} Reader;

// A value and its name in messages. JSON's null is a null pointer, so `present` is kept apart.
typedef struct {
  Json *value;
  const char *name;
  bool present;
} Field;

bool field_error(const Reader *reader, Field field, const char *problem);
bool field_expected(const Reader *reader, Field field, const char *what);
Field field_member(const Reader *reader, Field object, const char *key);
Field field_item(const Reader *reader, Field array, int index);
bool field_is(Field field, json_type type);
// -1 if it is not an array.
int field_length(Field field);
// `keys` is the list as a message shows it. A misspelt key would otherwise be silently ignored.
bool field_check_keys(const Reader *reader, Field object, const char *keys);
bool field_integer(const Reader *reader, Field field, int64_t least, int64_t most, int64_t *value);
// Leaves `count` alone if the field is absent or null.
bool field_option(const Reader *reader, Field object, const char *key, bool power_of_two,
                  int *count);
const char *field_string(const Reader *reader, Field field, const char *what);
// NULL on failure.
const char *read_json_text(Arena *arena, const char *path, Error *error);
// The caller releases the result with json_object_put.
Json *parse_json_object(const Reader *reader);
