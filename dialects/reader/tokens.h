// IR as a row of tokens that can be respelled in place. What lies between tokens, line ends and
// comments included, cannot change. Tokens are named by pointer; the row begins and ends with an
// empty token, which `skip` never passes, so a rule may look around in malformed text.
#pragma once

#include "utils/platform.h"
#include "utils/vec.h"

#include <stdint.h>

typedef struct Token {
  const char *place; // In the text.
  int size;
  int line;
  int length;           // Of the spelling.
  int span;             // For an opening bracket, the distance to its partner; else 0.
  const char *spelling; // At first the token itself; not NUL-terminated.
  const char *before, *after;
} Token;

// From `first` to before `end`.
typedef struct Span {
  Token *first, *end;
} Span;
typedef VEC(Span) Spans;

// Moves on to the next token, if there is one. Start from an empty one at the text's start, on
// line 1.
bool next_token(Token *token, FileData text);
// The tokens, without the empty ones that surround them.
Span tokenize(Arena *arena, FileData text);

// Reading. These see a token's present spelling.

bool token_is(const Token *token, const char *word);
bool token_starts(const Token *token, const char *prefix);
bool token_ends(const Token *token, const char *suffix);
char *token_text(Arena *arena, const Token *token);
// A hash of the token as it was written, to be the key of a Map.
const void *token_key(const Token *token);
// With insertions, on one line.
char *span_text(Arena *arena, Span span);
// -1 unless the token starts with a digit.
int64_t token_number(const Token *token);
static inline bool is_value(const Token *token) { return token_starts(token, "%"); }
static inline bool is_symbol_name(const Token *token) { return token_is(token - 1, "@"); }
static inline bool opens(const Token *token, const char *bracket) {
  return token->span && token_is(token, bracket);
}
static inline Token *partner(Token *bracket) { return bracket + bracket->span; }
// What follows the token, or the brackets that it opens.
static inline Token *skip(Token *token) { return token->size ? partner(token) + 1 : token; }

// What commas separate between a bracket and its partner.
Spans bracket_items(Arena *arena, Token *bracket);
// The item `key = value`, or `key` alone, of a dictionary, which may be null. Empty if absent.
Span dictionary_entry(Token *brace, const char *key);
// The first token of that entry's value; null if absent.
Token *dictionary_value(Token *brace, const char *key);
// The type that starts at the token: a name with any parameters, or brackets alone.
Span type_at(Token *first);

// Editing

#define FORMAT __attribute__((format(printf, 3, 4)))
void respell(Arena *arena, Token *token, const char *format, ...) FORMAT;
void insert_before(Arena *arena, Token *token, const char *format, ...) FORMAT;
void insert_after(Arena *arena, Token *token, const char *format, ...) FORMAT;
#undef FORMAT
void erase(Span span);
static inline void erase_token(Token *token) { erase((Span){token, token + 1}); }
// Erases an item of a list, and a comma with it. Accepts an empty span.
void erase_item(Span item);
static inline bool is_edited(const Token *token) {
  return token->spelling != token->place || token->before || token->after;
}
