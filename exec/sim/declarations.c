// Scopes, registers and variables. A variable gets its address where it is declared, and a register
// gets its row where it is first used.
#include "exec/sim/parser.h"

#include "utils/bits.h"
#include "utils/text.h"

enum {
  MAX_SYMBOLS = 1 << 20,
  MAX_VARIABLE_BYTES = 1 << 30,
  MAX_STATIC_SHARED_BYTES = 48 << 10,
  MAX_CONST_BYTES = 64 << 10,
  MAX_LOCAL_BYTES = 512 << 10,
  MAX_PARAMETER_BYTES = 32764,
};

Scope ptx_open_scope(Parser *parser) {
  parser->depth++;
  return (Scope){parser->declared.count, parser->jumps.count, parser->local_end};
}

void ptx_close_scope(Parser *parser, Scope scope) {
  int unresolved = scope.jumps;
  for (int i = scope.jumps; i < parser->jumps.count; i++) {
    Jump jump = parser->jumps.at[i];
    const Symbol *label = ptx_lookup(parser, jump.label.text);
    if (label && label->kind == SYMBOL_LABEL && label->depth == parser->depth)
      parser->module->code.at[jump.instruction].target = label->index;
    else parser->jumps.at[unresolved++] = jump;
  }
  parser->jumps.count = unresolved;
  while (parser->declared.count > scope.declared) {
    const Symbol *symbol = POP(parser->declared);
    *name_slot(&parser->symbols, symbol->name) = symbol->hidden;
  }
  parser->local_end = scope.local_end;
  parser->depth--;
}

Symbol *ptx_lookup(Parser *parser, Name name) { return *name_slot(&parser->symbols, name); }

Symbol *ptx_declare(Parser *parser, Token name, SymbolKind kind, int index) {
  void **slot = name_slot(&parser->symbols, name.text);
  Symbol *hidden = *slot;
  if (hidden && hidden->depth == parser->depth) {
    ptx_error(parser, name.place, FAULT_INVALID, "'%.*s' is declared twice", name.text.length,
              name.text.at);
    return NULL;
  }
  Symbol *symbol = NEW(parser->arena, Symbol, 1);
  *symbol = (Symbol){kind, name.text, index, .depth = parser->depth, .hidden = hidden};
  *slot = symbol;
  PUSH(parser->arena, parser->declared, symbol);
  return symbol;
}

static bool parse_type(Parser *parser, PtxType *type) {
  Token word = parser->token;
  const PtxType *found = word.kind == TOKEN_DOTTED ? ptx_type(word.text) : NULL;
  if (!found || (found->bits < 8 && found->kind != KIND_PREDICATE)) {
    ptx_expected(parser, "a scalar type");
    return false;
  }
  *type = *found;
  advance(parser);
  return true;
}

static bool declare_register(Parser *parser, Token name, PtxType type, int elements) {
  Symbol *symbol = ptx_declare(parser, name, SYMBOL_REGISTER, SINK_ROW);
  if (!symbol) return false;
  symbol->type = type;
  symbol->elements = elements;
  return true;
}

// %r<3> is %r0, %r1 and %r2.
static bool parse_register_range(Parser *parser, Token prefix, PtxType type, int elements) {
  int count;
  if (!ptx_expect_count(parser, &count) || !ptx_expect_mark(parser, ">")) return false;
  if (count > MAX_SYMBOLS - parser->declared.count)
    return UNSUPPORTED(parser, prefix.place, "the simulator allows at most %d registers",
                       MAX_SYMBOLS);
  size_t size = (size_t)prefix.text.length + sizeof "1048576";
  for (int i = 0; i < count; i++) {
    char *text = NEW(parser->arena, char, size);
    Token name = prefix;
    name.text = (Name){text, snprintf(text, size, "%.*s%d", prefix.text.length, prefix.text.at, i)};
    if (!declare_register(parser, name, type, elements)) return false;
  }
  return true;
}

static int parse_vector_size(Parser *parser) {
  return accept_dotted(parser, "v2") ? 2 : accept_dotted(parser, "v4") ? 4 : 1;
}

bool ptx_parse_registers(Parser *parser) {
  int elements = parse_vector_size(parser);
  PtxType type;
  if (!parse_type(parser, &type)) return false;
  do {
    Token name;
    if (!ptx_expect_name(parser, &name)) return false;
    if (!(accept_mark(parser, "<") ? parse_register_range(parser, name, type, elements)
                                   : declare_register(parser, name, type, elements)))
      return false;
  } while (accept_mark(parser, ","));
  return ptx_expect_mark(parser, ";");
}

static bool parse_alignment(Parser *parser, uint64_t *alignment) {
  if (!accept_dotted(parser, "align")) return true;
  TextPlace place = parser->token.place;
  int bytes;
  if (!ptx_expect_count(parser, &bytes)) return false;
  *alignment = (uint64_t)bytes;
  return is_power_of_two(bytes) || INVALID(parser, place, "an alignment must be a power of two");
}

// The part of a declaration before the name. Leaves the size of one element in the variable.
static bool parse_element(Parser *parser, Variable *variable) {
  if (!parse_alignment(parser, &variable->alignment)) return false;
  uint64_t count = (uint64_t)parse_vector_size(parser);
  TextPlace place = parser->token.place;
  if (!parse_type(parser, &variable->type)) return false;
  variable->size = count * (uint64_t)variable->type.bits / 8;
  variable->alignment = MAX(variable->alignment, variable->size);
  return variable->size > 0 || INVALID(parser, place, "only a register can be a predicate");
}

// `name[4][8]`. An empty dimension makes the size 0.
static bool parse_declarator(Parser *parser, Variable *variable, Token *name) {
  if (!ptx_expect_name(parser, name)) return false;
  variable->name = arena_string(&parser->module->arena, name->text.at, (size_t)name->text.length);
  while (accept_mark(parser, "[")) {
    int count = 0;
    if (!at_mark(parser, "]") && !ptx_expect_count(parser, &count)) return false;
    variable->size *= (uint64_t)count;
    if (variable->size > MAX_VARIABLE_BYTES)
      return UNSUPPORTED(parser, name->place, "'%s' is larger than 1 GB", variable->name);
    if (!ptx_expect_mark(parser, "]")) return false;
  }
  return true;
}

// `table`, `table+8` or `generic(table)`.
static bool parse_relocation(Parser *parser, Relocation *relocation) {
  bool is_generic = accept_token(parser, TOKEN_NAME, "generic");
  Term term;
  if (is_generic && !ptx_expect_mark(parser, "(")) return false;
  if (!ptx_parse_term(parser, &term)) return false;
  if (term.operand.kind != OPERAND_VARIABLE)
    return INVALID(parser, term.token.place, "expected a constant or a variable's address");
  relocation->variable = term.operand.index;
  relocation->addend = term.operand.value;
  if (!is_generic) return true;
  relocation->addend += window_of(parser->module->variables.at[term.operand.index].space);
  Token offset = {0};
  if (!ptx_expect_mark(parser, ")")) return false;
  if (accept_mark(parser, "+") && !ptx_parse_constant(parser, &offset)) return false;
  relocation->addend += offset.value;
  return true;
}

static bool parse_initial_element(Parser *parser, Variable *variable, Text *bytes) {
  uint8_t element[sizeof(uint64_t)] = {0};
  int size = variable->type.bits / 8;
  if (parser->token.kind == TOKEN_NAME) {
    Relocation relocation = {.offset = bytes->length, .bytes = size};
    if (!parse_relocation(parser, &relocation)) return false;
    PUSH(&parser->module->arena, variable->relocations, relocation);
  } else {
    Token constant;
    uint64_t bits;
    if (!ptx_parse_constant(parser, &constant) ||
        !ptx_constant_bits(parser, constant, variable->type, &bits))
      return false;
    store_bits(element, size, bits);
  }
  text_append(bytes, (const char *)element, (size_t)size);
  return true;
}

static bool parse_initializer(Parser *parser, Variable *variable, TextPlace place) {
  if (variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST)
    return INVALID(parser, place, "only .global and .const variables have initial values");
  Text bytes = {.arena = &parser->module->arena};
  bool is_list = accept_mark(parser, "{");
  if (is_list && at_mark(parser, "{"))
    return UNSUPPORTED(parser, place, "the simulator does not read nested initializers");
  do {
    if (!parse_initial_element(parser, variable, &bytes)) return false;
  } while (is_list && accept_mark(parser, ","));
  if (is_list && !ptx_expect_mark(parser, "}")) return false;
  variable->initial = (const uint8_t *)bytes.at;
  variable->initial_size = bytes.length;
  if (variable->size == 0) variable->size = bytes.length;
  return bytes.length <= variable->size ||
         INVALID(parser, place, "'%s' has more initial values than elements", variable->name);
}

static bool place_after(Parser *parser, Variable *variable, TextPlace place, uint64_t *end,
                        uint64_t limit) {
  variable->address = (uint64_t)round_up((int64_t)*end, (int64_t)variable->alignment);
  *end = variable->address + variable->size;
  return *end <= limit ||
         INVALID(parser, place, "'%s' takes .%s variables to %llu bytes, but the limit is %llu",
                 variable->name, ptx_space_name(variable->space), (unsigned long long)*end,
                 (unsigned long long)limit);
}

static bool place_variable(Parser *parser, Variable *variable, TextPlace place) {
  SimModule *module = parser->module;
  if (variable->space == SPACE_GLOBAL || variable->is_dynamic) return true;
  if (variable->space == SPACE_SHARED)
    return place_after(parser, variable, place, &module->shared_bytes, MAX_STATIC_SHARED_BYTES);
  if (variable->space == SPACE_CONST)
    return place_after(parser, variable, place, &module->const_bytes, MAX_CONST_BYTES);
  variable->space = SPACE_LOCAL; // a call's parameters are kept there too
  bool fits = place_after(parser, variable, place, &parser->local_end, MAX_LOCAL_BYTES);
  module->local_bytes = MAX(module->local_bytes, parser->local_end);
  return fits;
}

static bool declare_variable(Parser *parser, Token name, const Variable *variable) {
  SimModule *module = parser->module;
  PUSH(&module->arena, module->variables, *variable);
  return ptx_declare(parser, name, SYMBOL_VARIABLE, module->variables.count - 1) != NULL;
}

bool ptx_parse_variables(Parser *parser, Space space, bool is_extern) {
  Variable element = {.space = space, .is_dynamic = is_extern};
  if (is_extern && space != SPACE_SHARED)
    return UNSUPPORTED(parser, parser->token.place,
                       "the simulator does not link .extern variables");
  if (!parse_element(parser, &element)) return false;
  do {
    Variable variable = element;
    Token name;
    if (!parse_declarator(parser, &variable, &name)) return false;
    if (accept_mark(parser, "=") && !parse_initializer(parser, &variable, name.place)) return false;
    if (!place_variable(parser, &variable, name.place)) return false;
    if (!declare_variable(parser, name, &variable)) return false;
  } while (accept_mark(parser, ","));
  return ptx_expect_mark(parser, ";");
}

// `.ptr .global .align 16` describes what the parameter points to, which changes nothing here.
static bool parse_pointee(Parser *parser) {
  static const char *const spaces[] = {"global", "shared", "const", "local"};
  for (int i = 0; i < COUNT_OF(spaces); i++)
    if (accept_dotted(parser, spaces[i])) break;
  uint64_t alignment;
  return parse_alignment(parser, &alignment);
}

bool ptx_parse_parameter(Parser *parser, uint64_t *end, int *index, bool *is_pointer) {
  if (at_token(parser, TOKEN_DOTTED, "reg"))
    return UNSUPPORTED(parser, parser->token.place, "the simulator passes only .param parameters");
  if (!accept_dotted(parser, "param")) return ptx_expected(parser, ".param");
  Variable variable = {.space = SPACE_PARAM};
  Token name;
  if (!parse_element(parser, &variable)) return false;
  *is_pointer = accept_dotted(parser, "ptr");
  if (*is_pointer && !parse_pointee(parser)) return false;
  if (!parse_declarator(parser, &variable, &name)) return false;
  *index = parser->module->variables.count;
  return (end ? place_after(parser, &variable, name.place, end, MAX_PARAMETER_BYTES)
              : place_variable(parser, &variable, name.place)) &&
         declare_variable(parser, name, &variable);
}
