// Parses an instruction as it is written, and picks the reading of its mnemonic that the operands
// fit. A mnemonic is matched against the forms once for each module.
#include "exec/sim/parser.h"

enum { MAX_MNEMONIC_BYTES = 256, WARP_LANES = 32, CONSUMER_BLACKWELL = 120 };

static bool parse_offset(Parser *parser, Operand *operand) {
  if (!accept_mark(parser, "+") && !at_mark(parser, "-")) return true;
  Token offset;
  return ptx_parse_constant(parser, &offset) &&
         ptx_constant_bits(parser, offset, *ptx_type(name_of("s64")), &operand->value);
}

static bool parse_special_register(Parser *parser, Term *term) {
  Name name = term->token.text;
  if (parser->token.kind == TOKEN_DOTTED && parser->token.text.at == name.at + name.length + 1)
    name.length += 1 + advance(parser).text.length;
  Since since;
  term->operand = (Operand){OPERAND_SPECIAL, .index = ptx_special_register(name, &since)};
  const char *text = arena_string(parser->arena, name.at, (size_t)name.length);
  if (term->operand.index < 0)
    return INVALID(parser, term->token.place, "'%s' is not declared", text);
  return ptx_check_available(parser, term->token.place, text, since);
}

// V.x or V.r is the first element of a vector register.
static bool parse_vector_element(Parser *parser, Term *term) {
  static const char NAMES[] = "xyzwrgba";
  Name word = parser->token.text;
  const char *name = word.length == 1 ? strchr(NAMES, word.at[0]) : NULL;
  if (!name || (name - NAMES) % 4 >= term->elements)
    return ptx_expected(parser, "an element of the vector");
  term->operand.index += (int)(name - NAMES) % 4;
  term->elements = 0;
  advance(parser);
  return true;
}

static bool parse_selector(Parser *parser, Selector *selector) {
  Name word = parser->token.text;
  int count = word.length - 1;
  if (!strchr("bh", word.at[0]) || count < 1 || count > COUNT_OF(selector->parts) ||
      (int)strspn(word.at + 1, "01234567") != count)
    return ptx_expected(parser, "a selector such as .b0 or .h10");
  *selector = (Selector){word.at[0] == 'b' ? 8 : 16, (uint8_t)count};
  for (int i = 0; i < count; i++) selector->parts[i] = (uint8_t)(word.at[count - i] - '0');
  advance(parser);
  return true;
}

static bool parse_register(Parser *parser, Symbol *symbol, Term *term) {
  if (symbol->index == SINK_ROW) {
    symbol->index = parser->module->row_count;
    parser->module->row_count += symbol->elements;
  }
  term->operand = (Operand){OPERAND_REGISTER, symbol->type.bits, .index = symbol->index};
  term->type = symbol->type;
  if (symbol->elements > 1) term->elements = symbol->elements;
  if (parser->token.kind != TOKEN_DOTTED) return true;
  return term->elements ? parse_vector_element(parser, term)
                        : parse_selector(parser, &term->operand.selector);
}

// A minus sign before a number is part of the constant.
static bool accept_minus_before_name(Parser *parser) {
  Lexer ahead = parser->lexer;
  return at_mark(parser, "-") && ptx_next_token(&ahead).kind == TOKEN_NAME &&
         accept_mark(parser, "-");
}

static bool parse_named_term(Parser *parser, Term *term) {
  SimModule *module = parser->module;
  Name name = advance(parser).text;
  Symbol *symbol = ptx_lookup(parser, name);
  if (symbol && symbol->kind == SYMBOL_REGISTER) {
    return parse_register(parser, symbol, term);
  } else if (symbol && symbol->kind == SYMBOL_VARIABLE) {
    module->variables.at[symbol->index].is_used = true;
    term->operand = (Operand){OPERAND_VARIABLE, .index = symbol->index};
    return parse_offset(parser, &term->operand);
  } else if (name_is(name, "WARP_SZ")) {
    term->token.kind = TOKEN_INTEGER;
    term->token.value = WARP_LANES;
  } else if (name.at[0] == '%' && !symbol) {
    return parse_special_register(parser, term);
  } else {
    term->is_sink = name_is(name, "_");
    term->is_label = !term->is_sink;
  }
  return true;
}

bool ptx_parse_term(Parser *parser, Term *term) {
  bool negated = accept_mark(parser, "!"), is_negative = accept_minus_before_name(parser);
  *term = (Term){.token = parser->token, .operand = {.kind = OPERAND_CONSTANT}};
  if (!(parser->token.kind == TOKEN_NAME ? parse_named_term(parser, term)
                                         : ptx_parse_constant(parser, &term->token)))
    return false;
  term->operand.selector.is_negative = is_negative;
  if (!negated) return true;
  term->operand.kind = OPERAND_NEGATED;
  return term->type.kind == KIND_PREDICATE ||
         INVALID(parser, term->token.place, "only a predicate can be negated");
}

// After the opening brace.
static bool parse_list(Parser *parser, Written *written) {
  do {
    if (written->count == MAX_RESULTS) return ptx_expected(parser, "a shorter list");
    if (!ptx_parse_term(parser, &written->terms[written->count++])) return false;
  } while (accept_mark(parser, ","));
  return ptx_expect_mark(parser, "}");
}

// A tensor's coordinates follow its address as further terms.
static bool parse_address(Parser *parser, Written *written) {
  Term *term = &written->terms[written->count++];
  if (!ptx_parse_term(parser, term)) return false;
  if (term->operand.kind == OPERAND_REGISTER) {
    term->operand.kind = OPERAND_INDIRECT;
    if (!parse_offset(parser, &term->operand)) return false;
  }
  if (accept_mark(parser, ",") && !(ptx_expect_mark(parser, "{") && parse_list(parser, written)))
    return false;
  return ptx_expect_mark(parser, "]");
}

// A whole vector register stands for the list of its elements.
static void spread_vector(Written *written) {
  Term element = written->terms[0];
  written->count = element.elements;
  element.elements = 0;
  for (int i = 0; i < written->count; i++, element.operand.index++) written->terms[i] = element;
}

static bool ptx_parse_operand(Parser *parser, Written *written) {
  written->count = 0;
  written->is_pair = false;
  written->is_address = accept_mark(parser, "[");
  if (written->is_address) return parse_address(parser, written);
  if (accept_mark(parser, "{")) return parse_list(parser, written);
  if (!ptx_parse_term(parser, &written->terms[written->count++])) return false;
  if (written->terms[0].elements) {
    spread_vector(written);
    return true;
  }
  written->is_pair = accept_mark(parser, "|");
  return !written->is_pair || ptx_parse_term(parser, &written->terms[written->count++]);
}

static const Readings *readings_of(Parser *parser, Name mnemonic) {
  void **slot = name_slot(&parser->mnemonics, mnemonic);
  if (!*slot) {
    Arena *arena = &parser->module->arena;
    Readings readings =
        ptx_read_mnemonic(arena, arena_string(arena, mnemonic.at, (size_t)mnemonic.length));
    *slot = arena_copy(parser->arena, &readings, 1, sizeof readings);
  }
  return *slot;
}

// Blanks may come between a mnemonic's words, but seldom do.
static Name parse_mnemonic(Parser *parser) {
  Name mnemonic = advance(parser).text;
  while (parser->token.kind == TOKEN_DOTTED && mnemonic.length < MAX_MNEMONIC_BYTES) {
    Name word = advance(parser).text;
    if (word.at != mnemonic.at + mnemonic.length + 1)
      mnemonic.at = arena_format(parser->arena, "%.*s.%.*s", mnemonic.length, mnemonic.at,
                                 word.length, word.at);
    mnemonic.length += 1 + word.length;
  }
  return mnemonic;
}

static bool parse_guard(Parser *parser, Instruction *instruction) {
  if (!accept_mark(parser, "@")) return true;
  Term guard;
  if (!ptx_parse_term(parser, &guard)) return false;
  instruction->guard = guard.operand.index;
  instruction->guard_negated = guard.operand.kind == OPERAND_NEGATED;
  return guard.type.kind == KIND_PREDICATE ||
         INVALID(parser, guard.token.place, "a guard must be a predicate register");
}

static bool parse_call_parameters(Parser *parser, Indices *list) {
  SimModule *module = parser->module;
  if (!ptx_expect_mark(parser, "(")) return false;
  if (accept_mark(parser, ")")) return true;
  do {
    Term term;
    if (!ptx_parse_term(parser, &term)) return false;
    if (term.operand.kind != OPERAND_VARIABLE ||
        module->variables.at[term.operand.index].space != SPACE_LOCAL)
      return UNSUPPORTED(parser, term.token.place, "the simulator passes only .param variables");
    PUSH(&module->arena, *list, term.operand.index);
  } while (accept_mark(parser, ","));
  return ptx_expect_mark(parser, ")");
}

// `(results), callee, (arguments)`, where either list may be missing.
static bool parse_call(Parser *parser, Instruction *instruction) {
  Call *call = NEW(&parser->module->arena, Call, 1);
  instruction->call = call;
  if (at_mark(parser, "(") &&
      !(parse_call_parameters(parser, &call->results) && ptx_expect_mark(parser, ",")))
    return false;
  Token name;
  if (!ptx_expect_name(parser, &name)) return false;
  const Symbol *callee = ptx_lookup(parser, name.text);
  if (callee && callee->kind == SYMBOL_REGISTER)
    return UNSUPPORTED(parser, name.place, "the simulator does not run indirect calls");
  if (!callee || callee->kind != SYMBOL_FUNCTION)
    return INVALID(parser, name.place, "'%.*s' is not a declared function", name.text.length,
                   name.text.at);
  call->callee = callee->index;
  return !accept_mark(parser, ",") || parse_call_parameters(parser, &call->arguments);
}

static bool is_available(const SimModule *module, Since since) {
  return module->gpu->sm >= since.sm && module->version >= since.ptx;
}

// Takes a reading that fits, and that the target has if possible. If none fits, the first one's
// complaint stands.
static bool choose_reading(Parser *parser, Instruction *instruction, const Readings *readings,
                           const Written *written, int count) {
  const Reading *fitting = NULL;
  FOR_EACH (reading, *readings) {
    instruction->reading = reading;
    if (!ptx_bind_operands(parser, instruction, written, count)) continue;
    if (is_available(parser->module, reading->modifiers.since)) return true;
    if (!fitting) fitting = reading;
  }
  instruction->reading = fitting ? fitting : &readings->at[0];
  return ptx_bind_operands(parser, instruction, written, count);
}

static bool parse_operands(Parser *parser, Instruction *instruction, const Readings *readings) {
  Written written[MAX_WRITTEN];
  int count = 0;
  if (!at_mark(parser, ";")) {
    do {
      if (count == MAX_WRITTEN) return ptx_expected(parser, "fewer operands");
      if (!ptx_parse_operand(parser, &written[count++])) return false;
    } while (accept_mark(parser, ","));
  }
  if (!at_mark(parser, ";")) return ptx_expected(parser, "',' or ';'");
  return choose_reading(parser, instruction, readings, written, count);
}

static bool check_specific(Parser *parser, const Instruction *instruction) {
  const char *target = parser->module->gpu->name, *mnemonic = instruction->reading->mnemonic;
  unsigned traits = instruction->reading->form->traits;
  if ((traits & FORM_SM_90A) && strcmp(target, "sm_90a") != 0)
    return INVALID(parser, instruction->place, "'%s' needs sm_90a, but the target is %s", mnemonic,
                   target);
  bool fits = strpbrk(target, "af") &&
              !((traits & FORM_TENSOR_MEMORY) && parser->module->gpu->sm >= CONSUMER_BLACKWELL);
  return !(traits & (FORM_SPECIFIC | FORM_TENSOR_MEMORY)) || fits ||
         INVALID(parser, instruction->place, "'%s' needs a target such as sm_%da, but it is %s",
                 mnemonic, instruction->reading->modifiers.since.sm, target);
}

static bool append_instruction(Parser *parser, Instruction *instruction) {
  const Since volta = {70, 64};
  SimModule *module = parser->module;
  const Reading *reading = instruction->reading;
  if (!ptx_check_available(parser, instruction->place, reading->mnemonic, reading->modifiers.since))
    return false;
  if ((reading->form->traits & FORM_BEFORE_VOLTA) && is_available(module, volta))
    return INVALID(parser, instruction->place, "'%s' needs .sync on %s", reading->mnemonic,
                   module->gpu->name);
  if (!check_specific(parser, instruction)) return false;
  unsigned traits = reading->form->traits;
  if (reading->modifiers.flags & FLAG_POLLS) traits |= FORM_COMMUNICATES;
  module->traits |= instruction->space == SPACE_SHARED ? traits & ~FORM_COMMUNICATES : traits;
  instruction->function = parser->function;
  instruction->source = parser->source;
  PUSH(&module->arena, module->code, *instruction);
  return true;
}

bool ptx_parse_instruction(Parser *parser) {
  Instruction instruction = {0};
  if (!parse_guard(parser, &instruction)) return false;
  if (parser->token.kind != TOKEN_NAME) return ptx_expected(parser, "an instruction");
  instruction.place = parser->token.place;
  bool is_call = name_is(parser->token.text, "call");
  Name mnemonic = parse_mnemonic(parser);
  const Readings *readings = readings_of(parser, mnemonic);
  if (readings->count == 0)
    return UNSUPPORTED(parser, instruction.place,
                       "the simulator does not know the instruction '%.*s'", mnemonic.length,
                       mnemonic.at);
  instruction.reading = &readings->at[0];
  return (is_call ? parse_call(parser, &instruction)
                  : parse_operands(parser, &instruction, readings)) &&
         ptx_expect_mark(parser, ";") && append_instruction(parser, &instruction);
}

bool ptx_append_return(Parser *parser, TextPlace place) {
  Instruction instruction = {.reading = readings_of(parser, name_of("ret"))->at, .place = place};
  return append_instruction(parser, &instruction);
}

// A table becomes a branch for each entry, behind one that jumps over them all.
bool ptx_parse_jump_table(Parser *parser) {
  SimModule *module = parser->module;
  Instruction branch = {.reading = readings_of(parser, name_of("bra"))->at,
                        .place = parser->token.place};
  int head = module->code.count;
  if (!append_instruction(parser, &branch)) return false;
  do {
    Token label;
    if (!ptx_expect_name(parser, &label)) return false;
    PUSH(parser->arena, parser->jumps, (Jump){label, module->code.count});
    if (!append_instruction(parser, &branch)) return false;
  } while (accept_mark(parser, ","));
  module->code.at[head].target = module->code.count;
  module->code.at[head].table_size = module->code.count - head - 1;
  return ptx_expect_mark(parser, ";");
}
