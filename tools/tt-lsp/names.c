// Resolves names on the tokens alone, so that navigation goes on working in a file with errors.
#include "tools/tt-lsp/names.h"

#include <string.h>

static int name_length(const Token *token) {
  const char *result = is_value(token) ? memchr(token->place, '#', token->size) : NULL;
  return result ? (int)(result - token->place) : token->size;
}

bool is_same_name(const Token *a, const Token *b) {
  return name_length(a) == name_length(b) && !memcmp(a->place, b->place, name_length(a));
}

static bool defines_value(const Token *token) {
  bool touches_colon = token_is(token + 1, ":") && token->place + token->size == token[1].place;
  if (touches_colon) return true; // An argument, or several results.
  if (token_is(token - 1, "=")) return false;
  while (token_is(token + 1, ",") && is_value(token + 2)) token += 2;
  return token_is(token + 1, "=");
}

static bool is_definition(const Token *token) {
  switch (*token->place) {
  case '%': return defines_value(token);
  case '^': return token[-1].line < token->line || token_is(token - 1, "{");
  case '@': return token_ends(token - 1, ".func") || token_ends(token - 2, ".func");
  case '#':
  case '!': return token_is(token + 1, "=") && token[-1].line < token->line;
  default: return false;
  }
}

// The last definition ahead of the name in a region that is still open, else the first after it.
const Token *find_definition(Span tokens, const Token *name) {
  const Token *found = NULL;
  for (Token *token = tokens.first; token < tokens.end; token++) {
    if (found && token > name) break;
    if (opens(token, "{") && (name < token || name > partner(token))) token = partner(token);
    else if (is_same_name(token, name) && is_definition(token)) found = token;
  }
  return found;
}
