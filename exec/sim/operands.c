// Checks an instruction's operands against the codes of its form (see forms.h), and flattens them
// into results and sources.
#include "exec/sim/parser.h"

#include "utils/bits.h"

#include <stdlib.h>

typedef struct {
  char letter;
  bool is_result, may_be_wider, is_optional, may_be_pair, may_be_negative;
  int parts;    // of a selector; 0 if it may have none
  Name choices; // of a constant; empty for any
} Code;

typedef struct {
  Parser *parser;
  Instruction *instruction;
  const Modifiers *modifiers;
  Operand results[MAX_RESULTS], sources[MAX_SOURCES];
  int result_count, source_count;
  int position; // of the operand at hand, from 1
} Binding;

static const PtxType PREDICATE = {KIND_PREDICATE, 1, 1, 0};

static PtxType bit_type(int bits) { return (PtxType){KIND_BITS, bits, 1, 0}; }

static Code next_code(const char **codes) {
  const char *at = *codes;
  Code code = {.is_result = *at == '='};
  at += code.is_result;
  code.letter = *at++;
  if (*at == '=') code.choices = (Name){at + 1, (int)strcspn(at + 1, " ")};
  for (; *at && *at != ' '; at++) {
    code.may_be_wider |= *at == '+';
    code.is_optional |= *at == '?';
    code.may_be_pair |= *at == '|';
    code.may_be_negative |= *at == '-';
    if (*at == '.') code.parts = at[1] - '0';
  }
  *codes = at + (*at == ' ');
  return code;
}

static bool must_be(const Binding *binding, const Term *term, const char *what) {
  Parser *parser = binding->parser;
  if (term->is_label)
    return INVALID(parser, term->token.place, "'%.*s' is not a register or a variable",
                   term->token.text.length, term->token.text.at);
  return INVALID(parser, term->token.place, "operand %d of '%s' must be %s", binding->position,
                 binding->instruction->reading->mnemonic, what);
}

// How many terms the code stands for, and their type.
static int shape_of(const Binding *binding, char letter, const Written *written, PtxType *type) {
  const Modifiers *modifiers = binding->modifiers;
  *type = modifiers->types[0];
  switch (letter) {
  case '0': return 1;
  case '1': *type = modifiers->types[1]; return 1;
  case 'w': type->bits *= 2; return 1;
  case 'p': *type = PREDICATE; return 1;
  case 'u':
  case 'i': *type = bit_type(32); return 1;
  case 'f': *type = *ptx_type(name_of("f32")); return 1;
  case 'y': *type = bit_type(16); return 1;
  case 'Y': *type = bit_type(16); return 2;
  case 'q':
  case 'h': *type = bit_type(64); return 1;
  case 'v': return modifiers->vector;
  case 'x': *type = bit_type(32); return modifiers->vector;
  case 'X':
    *type = bit_type(32);
    return modifiers->vector * MAX(modifiers->m * modifiers->n / (32 * 32), 1);
  case 'L': *type = bit_type(32); return modifiers->flags & FLAG_PAIR ? 8 : 4;
  case 'k': {
    int parts = written->count == 4 ? 4 : 2;
    *type = bit_type(type->bits / parts);
    return parts;
  }
  default: return ptx_fragment_registers(modifiers, letter, type);
  }
}

static bool register_fits(const Term *term, Code code, PtxType type) {
  if ((term->type.kind == KIND_PREDICATE) != (type.kind == KIND_PREDICATE)) return false;
  return term->type.bits == type.bits || (code.may_be_wider && term->type.bits > type.bits);
}

static bool is_among(Name choices, uint64_t value) {
  for (const char *at = choices.at; at < choices.at + choices.length; at += strcspn(at, ", ") + 1)
    if (strtoull(at, NULL, 10) == value) return true;
  return false;
}

// A scalar's selector names one part of its register. A source of pairs or quadruples picks each of
// its parts from two registers, and a result lists those that it writes.
static bool selector_fits(Selector selector, Code code) {
  if (selector.is_negative && !code.may_be_negative) return false;
  if (selector.count == 0) return true;
  if (selector.count > code.parts || (selector.count < code.parts && !code.is_result)) return false;
  if (code.parts > 1 && selector.bits * code.parts != 32) return false;
  int reach = code.parts > 1 && !code.is_result ? 64 : 32;
  for (int i = 0; i < selector.count; i++)
    if (selector.parts[i] * selector.bits >= reach) return false;
  return true;
}

static bool bind_term(Binding *binding, const Term *term, Code code, PtxType type) {
  Operand operand = term->operand;
  bool is_register = operand.kind == OPERAND_REGISTER || operand.kind == OPERAND_NEGATED;
  if (code.is_result && term->is_sink) {
    operand = (Operand){.kind = OPERAND_REGISTER, .index = SINK_ROW};
  } else if (term->is_sink || term->is_label ||
             (code.is_result && operand.kind != OPERAND_REGISTER)) {
    return must_be(binding, term, "a register");
  } else if (term->elements) {
    return must_be(binding, term, "a single value");
  } else if (!selector_fits(operand.selector, code)) {
    return must_be(binding, term, "free of this selector or sign");
  } else if (code.letter == 'i' && operand.kind != OPERAND_CONSTANT) {
    return must_be(binding, term, "a constant");
  } else if (code.choices.length > 0 && !is_among(code.choices, term->token.value)) {
    return must_be(binding, term,
                   arena_format(binding->parser->arena, "one of {%.*s}", code.choices.length,
                                code.choices.at));
  } else if (is_register && !register_fits(term, code, type)) {
    return must_be(binding, term,
                   type.kind == KIND_PREDICATE
                       ? "a predicate"
                       : arena_format(binding->parser->arena, "a register of %d bits", type.bits));
  } else if (operand.kind == OPERAND_CONSTANT &&
             !ptx_constant_bits(binding->parser, term->token, type, &operand.value)) {
    return false;
  }
  if (code.is_result) binding->results[binding->result_count++] = operand;
  else binding->sources[binding->source_count++] = operand;
  return true;
}

// A variable names its own space, which the instruction's must agree with.
static bool bind_variable_address(Binding *binding, const Term *term, Space wanted,
                                  Operand *operand) {
  Space space = binding->parser->module->variables.at[operand->index].space;
  if (wanted == SPACE_GENERIC) operand->value += window_of(space);
  else if (wanted == SPACE_PARAM && (space == SPACE_PARAM || space == SPACE_LOCAL))
    binding->instruction->space = space;
  else if (wanted != space)
    return must_be(binding, term,
                   arena_format(binding->parser->arena, "in .%s memory", ptx_space_name(wanted)));
  return true;
}

static bool bind_address(Binding *binding, const Written *written, Space space) {
  const Term *term = &written->terms[0];
  Operand operand = term->operand;
  bool is_number = operand.kind == OPERAND_CONSTANT && term->token.kind == TOKEN_INTEGER;
  bool is_register = operand.kind == OPERAND_INDIRECT && operand.bits >= 32 && !term->elements &&
                     selector_fits(operand.selector, (Code){0});
  if (!written->is_address || !(is_number || is_register || operand.kind == OPERAND_VARIABLE))
    return must_be(binding, term, "an address");
  if (is_number) operand.value = term->token.value;
  if (operand.kind == OPERAND_VARIABLE && !bind_variable_address(binding, term, space, &operand))
    return false;
  binding->sources[binding->source_count++] = operand;
  return true;
}

static bool bind_tensor(Binding *binding, const Written *written) {
  int rank = ptx_coordinate_count(binding->modifiers);
  if (!bind_address(binding, written, SPACE_GENERIC)) return false;
  if (written->count != 1 + rank)
    return must_be(binding, &written->terms[0],
                   arena_format(binding->parser->arena, "a tensor map with %d coordinates", rank));
  for (int i = 1; i <= rank; i++)
    if (!bind_term(binding, &written->terms[i], (Code){0}, bit_type(32))) return false;
  return true;
}

static bool bind_label(Binding *binding, const Written *written) {
  Parser *parser = binding->parser;
  if (written->count > 1 || written->is_address || !written->terms[0].is_label)
    return must_be(binding, &written->terms[0], "a label");
  PUSH(parser->arena, parser->jumps, (Jump){written->terms[0].token, parser->module->code.count});
  return true;
}

static bool bind_operand(Binding *binding, Code code, const Written *written) {
  if (code.letter == 't') return bind_tensor(binding, written);
  if (written->is_address && written->count > 1)
    return must_be(binding, &written->terms[0], "free of coordinates");
  if (code.letter == 'g') return bind_address(binding, written, SPACE_GLOBAL);
  if (code.letter == 'm') return bind_address(binding, written, binding->modifiers->space);
  if (code.letter == 'n') return bind_address(binding, written, SPACE_GENERIC);
  if (code.letter == 's') return bind_address(binding, written, SPACE_SHARED);
  if (code.letter == 'l') return bind_label(binding, written);
  PtxType type;
  int count = shape_of(binding, code.letter, written, &type);
  if (written->is_address || (written->is_pair && !code.may_be_pair) ||
      written->count - written->is_pair != count)
    return must_be(binding, &written->terms[0],
                   count == 1 ? "a single value"
                              : arena_format(binding->parser->arena, "a list of %d values", count));
  for (int i = 0; i < count; i++)
    if (!bind_term(binding, &written->terms[i], code, type)) return false;
  const Term absent = {.is_sink = true};
  return !code.may_be_pair ||
         bind_term(binding, written->is_pair ? &written->terms[1] : &absent, code, PREDICATE);
}

static Space space_of(const Parser *parser, const Modifiers *modifiers) {
  bool in_entry = parser->module->functions.at[parser->function].is_entry;
  return modifiers->space == SPACE_PARAM && !in_entry ? SPACE_LOCAL : modifiers->space;
}

bool ptx_bind_operands(Parser *parser, Instruction *instruction, const Written *written,
                       int count) {
  const Reading *reading = instruction->reading;
  Binding binding = {
      .parser = parser, .instruction = instruction, .modifiers = &reading->modifiers};
  instruction->space = space_of(parser, binding.modifiers);
  for (const char *codes = reading->form->operands; *codes;) {
    Code code = next_code(&codes);
    if (code.letter == 'h' && !(binding.modifiers->flags & FLAG_CACHE_HINT)) continue;
    if (binding.position == count && code.is_optional) continue;
    if (binding.position == count)
      return INVALID(parser, instruction->place, "'%s' has too few operands", reading->mnemonic);
    if (!bind_operand(&binding, code, &written[binding.position++])) return false;
  }
  if (binding.position < count)
    return INVALID(parser, instruction->place, "'%s' has too many operands", reading->mnemonic);
  Arena *arena = &parser->module->arena;
  instruction->result_count = binding.result_count;
  instruction->source_count = binding.source_count;
  instruction->results =
      arena_copy(arena, binding.results, (size_t)binding.result_count, sizeof(Operand));
  instruction->sources =
      arena_copy(arena, binding.sources, (size_t)binding.source_count, sizeof(Operand));
  return true;
}
