// A growing string in an arena: `Text text = {.arena = arena};`.
#pragma once

#include "utils/arena.h"

#include <stdarg.h>
#include <stdbool.h>

typedef struct Text {
  Arena *arena;
  char *at; // Ends in a NUL; null until the first append, and moved by later ones.
  size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_format(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vformat(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

// A copy with U+FFFD for each byte that is not part of a well-formed character.
const char *valid_utf8(Arena *arena, const char *text);

static inline const char *text_string(const Text *text) { return text->at ? text->at : ""; }

bool starts_with(const char *text, const char *prefix);
