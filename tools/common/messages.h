// JSON messages on standard input and output, framed as the Language Server Protocol frames them:
// "Content-Length: N", an empty line, and N bytes.
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef json_object Json;

// False at the end of the input. The caller owns the message, which is null if it is not JSON.
bool receive_message(Json **message);
// Takes the message.
void send_message(FILE *to, Json *message);

// Bytes as a string in Base64.
Json *base64_json(const char *bytes, size_t size);

// Null if the path, such as "/params/uri", leads nowhere. The object keeps what is returned.
static inline Json *json_at(Json *object, const char *path) {
  Json *found = NULL;
  return object && json_pointer_get(object, path, &found) == 0 ? found : NULL;
}

// Takes the value, and returns the object.
static inline Json *with(Json *object, const char *key, Json *value) {
  json_object_object_add(object, key, value);
  return object;
}

static inline Json *object_of(const char *key, Json *value) {
  return with(json_object_new_object(), key, value);
}

#ifdef __cplusplus
}
#endif
