// Finds the ops that have a rule, and gives the rules their vocabulary.
#include "dialects/reader/rules.h"
#include "utils/text.h"

#include <ctype.h>
#include <string.h>

static bool is_op_name(const Token *token) {
  if (token_starts(token, "\"")) return token_is(token + 1, "(") && !is_symbol_name(token);
  return token->length && isalpha((unsigned char)*token->spelling) &&
         memchr(token->spelling, '.', token->length);
}

// An op without types ends where something else begins.
static bool ends_op(const Token *token) {
  bool is_result = is_value(token) && token->line > token[-1].line &&
                   (token_is(token + 1, "=") || token_is(token + 3, "="));
  return !token->size || is_result || is_op_name(token) || token_is(token, "loc") ||
         token_is(token, "}");
}

OpText op_text_at(Token *name) {
  OpText op = {name, token_starts(name, "\""), .colon = skip(name)};
  for (; !has_types(op) && !ends_op(op.colon); op.colon = skip(op.colon)) {
    Token *brace = op.colon + opens(op.colon, "<");
    if (!op.attributes && opens(brace, "{")) op.attributes = brace;
  }
  return op;
}

void rename_op(Part *part, OpText op, const char *name) {
  respell(part->arena, op.name, op.is_generic ? "\"%s\"" : "%s", name);
}

void default_entry(Part *part, Token *brace, const char *key, const char *value) {
  if (dictionary_entry(brace, key).first) return;
  bool has_entries = false;
  Token *closing = partner(brace);
  for (Token *token = brace + 1; token < closing; token++) has_entries |= token->length != 0;
  insert_before(part->arena, closing, "%s%s = %s", has_entries || closing->before ? ", " : "", key,
                value);
}

void default_attribute(Part *part, OpText op, const char *key, const char *value) {
  if (op.attributes) default_entry(part, op.attributes, key, value);
  else insert_after(part->arena, op.colon - 1, " {%s = %s}", key, value);
}

const char *insert_op(Part *part, OpText op, const char *format, ...) {
  Text text = {.arena = part->arena};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&text, format, arguments);
  va_end(arguments);
  const char *result = arena_format(part->arena, "%%read.%d", part->temporaries++);
  Token *first = token_is(op.name - 1, "=") ? op.name - 2 : op.name;
  insert_before(part->arena, first, "%s = %s ", result, text_string(&text));
  return result;
}

Token *definition_of(Part *part, const Token *value) {
  const char *name = token_text(part->arena, value);
  for (Token *token = (Token *)value - 1; token >= part->tokens.first; token--) {
    if (!token_is(token, name)) continue;
    if (token_is(token + 1, "=")) return is_op_name(token + 2) ? token + 2 : NULL;
    bool is_argument = token_is(token + 1, ":") && token->place + token->size == token[1].place;
    if (is_argument) return NULL;
  }
  return NULL;
}

static void apply_rules(Part *part, Token *token, const OpRule *rule) {
  int quoted = token_starts(token, "\"");
  Token name = {.spelling = token->spelling + quoted, .length = token->length - 2 * quoted};
  for (; rule->name; rule++)
    if (token_is(&name, rule->name)) rule->rewrite(part, op_text_at(token));
}

void rewrite_ops(Part *part) {
  for (Token *token = part->tokens.first; token < part->tokens.end; token++) {
    if (!is_op_name(token)) continue;
    apply_rules(part, token, tt_op_rules);
    apply_rules(part, token, gpu_op_rules);
  }
}
