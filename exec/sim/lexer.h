// Splits PTX into tokens. `ld.global.u32` is a name and two dotted words.
#pragma once

#include "exec/sim/module.h"

typedef enum {
  TOKEN_END,
  TOKEN_NAME,
  TOKEN_DOTTED,      // the text leaves out the dot
  TOKEN_INTEGER,     // in `value`
  TOKEN_F32,         // 0f3F800000; its bits are in `value`
  TOKEN_F64,         // 0d3FF0000000000000 or 1.0; likewise
  TOKEN_STRING,      // the text leaves out the quotes
  TOKEN_PUNCTUATION, // one character, or << or >>
  TOKEN_MALFORMED,
} TokenKind;

typedef struct {
  TokenKind kind;
  Name text; // within the PTX
  uint64_t value;
  TextPlace place;
} Token;

// Start with `{.at = text, .line_start = text, .line = 1}`. A copy can look ahead.
typedef struct {
  const char *at, *line_start;
  int line;
} Lexer;

Token ptx_next_token(Lexer *lexer);
