#include "utils/text.h"

#include <stdio.h>
#include <string.h>

// Lengthens the text by `length` bytes and returns the first of them.
static char *extend(Text *text, size_t length) {
  size_t needed = text->length + length + 1;
  if (needed > text->capacity) {
    text->capacity = needed + text->capacity;
    char *moved = NEW(text->arena, char, text->capacity);
    if (text->length) memcpy(moved, text->at, text->length);
    text->at = moved;
  }
  text->length += length;
  text->at[text->length] = '\0';
  return text->at + text->length - length;
}

void text_append(Text *text, const char *bytes, size_t length) {
  char *added = extend(text, length);
  if (length) memcpy(added, bytes, length);
}

void text_vformat(Text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int measured = vsnprintf(NULL, 0, format, arguments);
  size_t length = measured > 0 ? (size_t)measured : 0;
  vsnprintf(extend(text, length), length + 1, format, again);
  va_end(again);
}

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vformat(text, format, arguments);
  va_end(arguments);
}
