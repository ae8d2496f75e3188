// The lexer is coarser than MLIR's, and accepts anything: a shape such as 64x32xf16 is one word,
// and a character that starts nothing is a token by itself.
#include "dialects/reader/tokens.h"

#include "utils/bits.h"
#include "utils/text.h"

#include <stdlib.h>
#include <string.h>

typedef VEC(Token) Tokens;

static bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.' || c == '$';
}

static const char *string_end(const char *at) {
  for (at++; *at && *at != '\n' && *at != '"'; at++)
    if (at[0] == '\\' && at[1] && at[1] != '\n') at++;
  return at + (*at == '"');
}

static const char *token_end(const char *at) {
  char first = *at;
  if (first == '"') return string_end(at);
  if (first == '-' && at[1] == '>') return at + 2;
  at++;
  if (first & 0x80)
    while ((*at & 0xC0) == 0x80) at++; // The rest of a UTF-8 character.
  else if (first == '%')
    while (is_word_character(*at) || *at == '#' || (*at == '-' && at[1] != '>')) at++;
  else if (is_word_character(first) || first == '#' || first == '!' || first == '@' || first == '^')
    while (is_word_character(*at)) at++;
  return at;
}

static void pair_brackets(Arena *arena, Span all) {
  VEC(Token *) open = {0};
  for (Token *token = all.first; token < all.end; token++) {
    char c = *token->place, wanted = 0;
    switch (c) {
    case '(':
    case '[':
    case '{':
    case '<': PUSH(arena, open, token); continue;
    case ')': wanted = '('; break;
    case ']': wanted = '['; break;
    case '}': wanted = '{'; break;
    case '>': wanted = '<'; break;
    default: continue;
    }
    while (c != '>' && open.count && *LAST(open)->place == '<') open.count--;
    if (!open.count || *LAST(open)->place != wanted) continue;
    Token *bracket = POP(open);
    bracket->span = (int)(token - bracket);
  }
}

bool next_token(Token *token, FileData text) {
  const char *at = token->place + token->size;
  for (int line = token->line; at < text.at + text.size;) {
    if (*at == ' ' || *at == '\t' || *at == '\n') {
      line += *at++ == '\n';
    } else if (at[0] == '/' && at[1] == '/') {
      at += strcspn(at, "\n");
    } else {
      int size = (int)(token_end(at) - at);
      *token = (Token){at, size, line, .length = size, .spelling = at};
      return true;
    }
  }
  return false;
}

Span tokenize(Arena *arena, FileData text) {
  enum { PADDING = 8 }; // Rules look a few tokens ahead and behind.
  Tokens tokens = {0};
  const char *at = text.at, *end = at + text.size;
  for (int i = 0; i < PADDING; i++) PUSH(arena, tokens, (Token){.place = at, .spelling = at});
  for (Token token = {.place = at, .line = 1}; next_token(&token, text);)
    PUSH(arena, tokens, token);
  for (int i = 0; i < PADDING; i++) PUSH(arena, tokens, (Token){.place = end, .spelling = end});
  Span all = {tokens.at + PADDING, tokens.at + tokens.count - PADDING};
  pair_brackets(arena, all);
  return all;
}

// Reading

bool token_starts(const Token *token, const char *prefix) {
  int i = 0;
  while (prefix[i] && i < token->length && token->spelling[i] == prefix[i]) i++;
  return !prefix[i];
}

bool token_is(const Token *token, const char *word) {
  return token_starts(token, word) && strlen(word) == (size_t)token->length;
}

bool token_ends(const Token *token, const char *suffix) {
  int length = (int)strlen(suffix);
  return length <= token->length &&
         !memcmp(token->spelling + token->length - length, suffix, length);
}

char *token_text(Arena *arena, const Token *token) {
  return arena_string(arena, token->spelling, token->length);
}

const void *token_key(const Token *token) {
  uint64_t hash = 0;
  for (int i = 0; i < token->size; i++) hash = hash_combine(hash, (unsigned char)token->place[i]);
  return (const void *)(uintptr_t)(hash | 1); // NOLINT(performance-no-int-to-ptr)
}

char *span_text(Arena *arena, Span span) {
  Text text = {.arena = arena};
  for (const Token *token = span.first; token < span.end; token++) {
    bool is_apart = token > span.first && token[-1].place + token[-1].size < token->place;
    text_format(&text, "%s%s%.*s%s", is_apart ? " " : "", token->before ? token->before : "",
                token->length, token->spelling, token->after ? token->after : "");
  }
  return arena_format(arena, "%s", text_string(&text));
}

int64_t token_number(const Token *token) {
  bool is_number = token->length && *token->spelling >= '0' && *token->spelling <= '9';
  return is_number ? strtoll(token->spelling, NULL, 10) : -1;
}

// By the text, so that items keep their bounds when a comma is erased.
static Token *item_end(Token *token, const Token *limit) {
  while (token < limit && *token->place != ',') token = skip(token);
  return token;
}

Spans bracket_items(Arena *arena, Token *bracket) {
  Spans items = {0};
  for (Token *first = bracket + 1; first < partner(bracket); first = LAST(items).end + 1)
    PUSH(arena, items, (Span){first, item_end(first, partner(bracket))});
  return items;
}

Span dictionary_entry(Token *brace, const char *key) {
  if (!brace) return (Span){0};
  for (Token *first = brace + 1; first < partner(brace);) {
    Token *end = item_end(first, partner(brace));
    if (token_is(first, key)) return (Span){first, end};
    first = end + 1;
  }
  return (Span){0};
}

Token *dictionary_value(Token *brace, const char *key) {
  Span entry = dictionary_entry(brace, key);
  return entry.first && entry.end - entry.first > 2 ? entry.first + 2 : NULL;
}

Span type_at(Token *first) {
  Token *end = skip(first);
  return (Span){first, !first->span && opens(end, "<") ? skip(end) : end};
}

// Editing

#define APPEND_FORMATTED(text, format)                                                             \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  text_vformat(&(text), format, arguments);                                                        \
  va_end(arguments)

void respell(Arena *arena, Token *token, const char *format, ...) {
  Text text = {.arena = arena};
  APPEND_FORMATTED(text, format);
  token->spelling = text_string(&text);
  token->length = (int)text.length;
}

void insert_before(Arena *arena, Token *token, const char *format, ...) {
  Text text = {.arena = arena};
  if (token->before) text_format(&text, "%s", token->before);
  APPEND_FORMATTED(text, format);
  token->before = text_string(&text);
}

void insert_after(Arena *arena, Token *token, const char *format, ...) {
  Text text = {.arena = arena};
  if (token->after) text_format(&text, "%s", token->after);
  APPEND_FORMATTED(text, format);
  token->after = text_string(&text);
}

void erase(Span span) {
  for (Token *token = span.first; token < span.end; token++) {
    token->spelling = "";
    token->length = 0;
    token->before = token->after = NULL;
  }
}

void erase_item(Span item) {
  if (!item.first) return;
  erase(item);
  Token *previous = item.first - 1;
  while (previous->size && !previous->length) previous--;
  if (token_is(item.end, ",")) erase_token(item.end);
  else if (token_is(previous, ",")) erase_token(previous);
}
