// The parser's small steps: errors, expected tokens and constants.
#include "exec/sim/parser.h"

#include "utils/bits.h"

#include <limits.h>
#include <stdarg.h>

enum { QUOTED_BYTES = 40 };

bool ptx_error(Parser *parser, TextPlace place, FaultKind kind, const char *format, ...) {
  char message[FAULT_TEXT_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fault_set(parser->fault, kind, "%s", message);
  fault_place(&parser->fault->source, parser->module->name, place.line, place.column);
  return false;
}

bool ptx_expected(Parser *parser, const char *what) {
  Token token = parser->token;
  if (token.kind == TOKEN_END)
    return INVALID(parser, token.place, "expected %s, but the text ends", what);
  return INVALID(parser, token.place, "expected %s, but found '%s%.*s'", what,
                 token.kind == TOKEN_DOTTED ? "." : "", MIN(token.text.length, QUOTED_BYTES),
                 token.text.at);
}

bool ptx_expect_mark(Parser *parser, const char *mark) {
  return accept_mark(parser, mark) ||
         ptx_expected(parser, arena_format(parser->arena, "'%s'", mark));
}

bool ptx_expect_name(Parser *parser, Token *name) {
  *name = parser->token;
  if (name->kind != TOKEN_NAME) return ptx_expected(parser, "a name");
  advance(parser);
  return true;
}

bool ptx_expect_count(Parser *parser, int *count) {
  *count = 0;
  if (parser->token.kind != TOKEN_INTEGER || parser->token.value > INT_MAX)
    return ptx_expected(parser, "a whole number below 2^31");
  *count = (int)advance(parser).value;
  return true;
}

// How tightly the next token binds as a binary operator; 0 if it is none.
static int precedence(const Parser *parser) {
  static const struct {
    const char *mark;
    int level;
  } operators[] = {{"|", 1},  {"^", 2}, {"&", 3}, {"<<", 4},
                   {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}};
  for (int i = 0; i < COUNT_OF(operators); i++)
    if (at_mark(parser, operators[i].mark)) return operators[i].level;
  return 0;
}

static uint64_t apply(char mark, uint64_t a, uint64_t b) {
  switch (mark) {
  case '|': return a | b;
  case '^': return a ^ b;
  case '&': return a & b;
  case '<': return b < 64 ? a << b : 0;
  case '>': return (uint64_t)((int64_t)a >> MIN(b, 63));
  case '+': return a + b;
  case '-': return a - b;
  default: return a * b;
  }
}

static bool apply_prefix(Parser *parser, Token prefix, Token *constant) {
  char mark = prefix.text.at[0];
  if (constant->kind == TOKEN_INTEGER)
    constant->value = mark == '-' ? -constant->value : ~constant->value;
  else if (mark == '-') constant->value ^= 1ULL << (constant->kind == TOKEN_F32 ? 31 : 63);
  else return INVALID(parser, prefix.place, "'%c' needs an integer", mark);
  return true;
}

static bool parse_expression(Parser *parser, int above, Token *constant);

static bool parse_factor(Parser *parser, Token *constant) {
  enum { TIGHTEST = 6 };
  *constant = parser->token;
  if (at_mark(parser, "-") || at_mark(parser, "~")) {
    Token prefix = advance(parser);
    return parse_expression(parser, TIGHTEST, constant) && apply_prefix(parser, prefix, constant);
  }
  if (accept_mark(parser, "("))
    return parse_expression(parser, 0, constant) && ptx_expect_mark(parser, ")");
  if (constant->kind != TOKEN_INTEGER && constant->kind != TOKEN_F32 && constant->kind != TOKEN_F64)
    return ptx_expected(parser, "an operand");
  advance(parser);
  return true;
}

static bool parse_expression(Parser *parser, int above, Token *constant) {
  if (++parser->nesting > MAX_NESTING)
    return UNSUPPORTED(parser, parser->token.place, "this expression is nested too deeply");
  if (!parse_factor(parser, constant)) return false;
  for (int level = precedence(parser); level > above; level = precedence(parser)) {
    Token mark = advance(parser), right;
    if (!parse_expression(parser, level, &right)) return false;
    if (constant->kind != TOKEN_INTEGER || right.kind != TOKEN_INTEGER)
      return UNSUPPORTED(parser, mark.place, "the simulator evaluates only integer expressions");
    constant->value = apply(mark.text.at[0], constant->value, right.value);
  }
  parser->nesting--;
  return true;
}

bool ptx_parse_constant(Parser *parser, Token *constant) {
  return parse_expression(parser, 0, constant);
}

bool ptx_constant_bits(Parser *parser, Token constant, PtxType type, uint64_t *bits) {
  bool is_plain_float = type.kind == KIND_FLOAT && type.elements == 1 && type.bits >= 32;
  int float_bits = constant.kind == TOKEN_F32 ? 32 : 64;
  *bits = constant.value;
  if (constant.kind == TOKEN_INTEGER) {
    if (type.kind == KIND_PREDICATE) *bits = constant.value != 0;
    return !is_plain_float ||
           INVALID(parser, constant.place, "expected a floating-point constant, such as 1.0");
  }
  if (type.bits == float_bits && (is_plain_float || type.kind == KIND_BITS)) return true;
  if (!is_plain_float) return INVALID(parser, constant.place, "expected an integer constant");
  if (type.bits == 64) *bits = f64_to_bits(f32_from_bits((uint32_t)constant.value));
  else *bits = f32_to_bits((float)f64_from_bits(constant.value));
  return true;
}

bool ptx_check_available(Parser *parser, TextPlace place, const char *what, Since since) {
  const SimModule *module = parser->module;
  if (module->gpu->sm < since.sm)
    return INVALID(parser, place, "'%s' needs sm_%d or later, but the target is %s", what, since.sm,
                   module->gpu->name);
  if (module->version < since.ptx)
    return INVALID(parser, place, "'%s' needs PTX %d.%d or later, but the version is %d.%d", what,
                   since.ptx / 10, since.ptx % 10, module->version / 10, module->version % 10);
  return true;
}
