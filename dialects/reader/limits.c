// One pass over the text, before it is split into tokens, that keeps only a record for each alias.
#include "dialects/reader/limits.h"

#include "dialects/reader/tokens.h"
#include "utils/bits.h"
#include "utils/map.h"

#include <string.h>

typedef struct Alias {
  int depth, tokens;
} Alias;

typedef struct Scan {
  Arena *arena;
  Map aliases; // By the hash of the name.
  Alias *defining;
  int depth;
  Token previous[2]; // The nearer first.
} Scan;

static bool names_alias(const Token *token) {
  return token_starts(token, "#") || token_starts(token, "!");
}

// A definition starts at `#name =` outside all brackets, and any later line there ends it.
static void follow_definitions(Scan *scan, const Token *token) {
  const Token *before = &scan->previous[0];
  if (scan->depth > 0) return;
  if (token_is(token, "=") && names_alias(before)) {
    scan->defining = NEW(scan->arena, Alias, 1);
    map_put(&scan->aliases, token_key(before), scan->defining);
  } else if (token->line != before->line && !token_is(before, "=") &&
             !strchr("([{<:-", *token->place)) {
    scan->defining = NULL;
  }
}

static bool check_size(Scan *scan, const Token *token, Error *error) {
  follow_definitions(scan, token);
  if (strchr("([{<", *token->place)) scan->depth++;
  else if (strchr(")]}>", *token->place) && scan->depth > 0) scan->depth--;
  const Alias *used = names_alias(token) ? map_get(&scan->aliases, token_key(token)) : NULL;
  int depth = scan->depth + (used ? used->depth : 0);
  if (depth > MAX_NESTING) return fail(error, "this is nested more than %d deep", MAX_NESTING);
  if (!scan->defining) return true;
  scan->defining->depth = MAX(scan->defining->depth, depth);
  scan->defining->tokens += used ? used->tokens : 1;
  return scan->defining->tokens <= MAX_ALIAS_TOKENS ||
         fail(error, "this alias stands for more than %d tokens", MAX_ALIAS_TOKENS);
}

static bool check_construct(const Scan *scan, const Token *token, Error *error) {
  // Their expressions recurse without brackets.
  if (token_is(token, "<") &&
      (token_is(&scan->previous[0], "affine_map") || token_is(&scan->previous[0], "affine_set")))
    return fail(error, "Triton IR has no affine maps or sets");
  if (!token_is(&scan->previous[1], "array") || !token_is(&scan->previous[0], "<")) return true;
  bool is_number = token_starts(token, "f") || token_starts(token, "bf") ||
                   token_starts(token, "tf") || token_starts(token, "si") ||
                   token_starts(token, "ui") ||
                   (token_starts(token, "i") && !token_is(token, "index"));
  return is_number ||
         fail(error, "an array's elements must be integers or floats of a fixed width");
}

const char *find_excess(FileData text, Error *error) {
  Arena arena = {0};
  Scan scan = {&arena, {.arena = &arena}};
  Token token = {.place = text.at, .line = 1};
  bool is_within = true;
  while (is_within && next_token(&token, text)) {
    is_within = check_size(&scan, &token, error) && check_construct(&scan, &token, error);
    scan.previous[1] = scan.previous[0];
    scan.previous[0] = token;
  }
  arena_free(&arena);
  return is_within ? NULL : token.place;
}
