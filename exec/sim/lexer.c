// Each kind of token is known by its first character or two.
#include "exec/sim/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum { F32_DIGITS = 8, F64_DIGITS = 16 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool continues_name(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$'; }

static void skip_character(Lexer *lexer) {
  if (*lexer->at++ != '\n') return;
  lexer->line++;
  lexer->line_start = lexer->at;
}

// Stops at a comment that never ends, which then makes a malformed token.
static void skip_blanks(Lexer *lexer) {
  for (;;) {
    const char *at = lexer->at;
    if (isspace((unsigned char)*at)) {
      skip_character(lexer);
    } else if (at[0] == '/' && at[1] == '/') {
      lexer->at += strcspn(at, "\n");
    } else if (at[0] == '/' && at[1] == '*') {
      const char *end = strstr(at + 2, "*/");
      if (!end) return;
      while (lexer->at < end + 2) skip_character(lexer);
    } else {
      return;
    }
  }
}

static const char *end_of_name(const char *at) {
  while (continues_name(*at)) at++;
  return at;
}

static const char *end_of_dotted(const char *at) {
  at = end_of_name(at);
  while (at[0] == ':' && at[1] == ':') at = end_of_name(at + 2);
  return at;
}

static const char *read_float_bits(const char *at, Token *token, int digits) {
  const char *end = at;
  while (isxdigit((unsigned char)*end)) end++;
  token->kind = digits == F32_DIGITS ? TOKEN_F32 : TOKEN_F64;
  if (end - at == digits) token->value = strtoull(at, NULL, 16);
  else token->kind = TOKEN_MALFORMED;
  return end;
}

static const char *read_number(const char *at, Token *token) {
  int prefix = at[0] == '0' ? tolower((unsigned char)at[1]) : 0;
  if (prefix == 'f') return read_float_bits(at + 2, token, F32_DIGITS);
  if (prefix == 'd') return read_float_bits(at + 2, token, F64_DIGITS);
  char *end;
  char after_digits = at[strspn(at, "0123456789")];
  if (after_digits == '.' || after_digits == 'e' || after_digits == 'E') {
    token->kind = TOKEN_F64;
    token->value = f64_to_bits(strtod(at, &end));
    return end;
  }
  errno = 0;
  token->value =
      prefix == 'b' && is_digit(at[2]) ? strtoull(at + 2, &end, 2) : strtoull(at, &end, 0);
  token->kind = errno ? TOKEN_MALFORMED : TOKEN_INTEGER;
  return end + (*end == 'U');
}

// Sets the token's kind and value, and returns where it ends.
static const char *read_token(const char *at, Token *token) {
  if (!*at) return at;
  if (is_digit(*at)) {
    const char *end = read_number(at, token);
    if (continues_name(*end)) token->kind = TOKEN_MALFORMED;
    return end_of_name(end);
  }
  if (continues_name(*at) || (at[0] == '%' && continues_name(at[1]))) {
    token->kind = TOKEN_NAME;
    return end_of_name(at + 1);
  }
  if (at[0] == '.' && continues_name(at[1])) {
    token->kind = TOKEN_DOTTED;
    return end_of_dotted(at + 1);
  }
  if (*at == '"') {
    const char *end = at + 1 + strcspn(at + 1, "\"\n");
    token->kind = *end == '"' ? TOKEN_STRING : TOKEN_MALFORMED;
    return end + (*end == '"');
  }
  token->kind = strchr(",;:()[]{}<>=+-*!~@|&^", *at) ? TOKEN_PUNCTUATION : TOKEN_MALFORMED;
  bool is_shift = (at[0] == '<' || at[0] == '>') && at[1] == at[0];
  return at + 1 + is_shift;
}

Token ptx_next_token(Lexer *lexer) {
  skip_blanks(lexer);
  const char *start = lexer->at;
  Token token = {.place = {lexer->line, (int)(start - lexer->line_start) + 1}};
  const char *end = lexer->at = read_token(start, &token);
  if (token.kind == TOKEN_DOTTED || token.kind == TOKEN_STRING) start++;
  if (token.kind == TOKEN_STRING) end--;
  token.text = (Name){start, (int)(end - start)};
  return token;
}
