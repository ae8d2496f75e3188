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

// 0 if the bytes are not one. The second byte's range rules out overlong forms and surrogates.
static size_t utf8_length(const unsigned char *at) {
  if (*at < 0x80) return 1;
  size_t length = *at < 0xC2 || *at > 0xF4 ? 0 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
  unsigned least = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
  unsigned most = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < length; i++, least = 0x80, most = 0xBF)
    if (at[i] < least || at[i] > most) return 0;
  return length;
}

const char *valid_utf8(Arena *arena, const char *text) {
  size_t ascii = 0;
  while (text[ascii] && (unsigned char)text[ascii] < 0x80) ascii++;
  if (!text[ascii]) return arena_string(arena, text, ascii);
  Text valid = {.arena = arena};
  while (*text) {
    size_t length = utf8_length((const unsigned char *)text);
    if (length) text_append(&valid, text, length);
    else text_format(&valid, "\uFFFD");
    text += length ? length : 1;
  }
  return text_string(&valid);
}

bool starts_with(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}
