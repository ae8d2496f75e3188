// What the files of the PTX parser share. A function that returns bool returns false only after
// recording a fault, except for the `at_` and `accept_` ones.
#pragma once

#include "exec/sim/lexer.h"

typedef enum { SYMBOL_REGISTER, SYMBOL_VARIABLE, SYMBOL_FUNCTION, SYMBOL_LABEL } SymbolKind;

typedef struct Symbol {
  SymbolKind kind;
  Name name;
  int index; // a row (SINK_ROW until first used), a variable, a function or an instruction
  PtxType type;
  int depth;             // of its scope
  int elements;          // of a vector register, which has a row for each; else 1
  struct Symbol *hidden; // what the name means outside that scope
} Symbol;

typedef struct {
  Token label;
  int instruction;
} Jump;

typedef struct {
  SimModule *module;
  Arena *arena; // for what is not needed after parsing
  Fault *fault;
  Lexer lexer;
  Token token; // the next one
  NameTable symbols, mnemonics;
  VEC(Symbol *) declared; // in the open scopes, outermost first
  VEC(Jump) jumps;        // whose labels have not been seen
  int depth;              // of scopes
  int nesting;            // of parentheses and braces within a statement
  int function;           // the one being defined
  uint64_t local_end;     // of the local memory that is in use here
  SourcePlace source;
} Parser;

enum { MAX_NESTING = 64 };

// Tokens (tokens.c)

bool ptx_error(Parser *parser, TextPlace place, FaultKind kind, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define INVALID(parser, place, ...) (ptx_error(parser, place, FAULT_INVALID, __VA_ARGS__), false)
#define UNSUPPORTED(parser, place, ...)                                                            \
  (ptx_error(parser, place, FAULT_UNSUPPORTED, __VA_ARGS__), false)

// Says what should have come instead of the next token. Returns false.
bool ptx_expected(Parser *parser, const char *what);

// Returns the token that it steps over.
static inline Token advance(Parser *parser) {
  Token token = parser->token;
  parser->token = ptx_next_token(&parser->lexer);
  return token;
}

static inline bool at_token(const Parser *parser, TokenKind kind, const char *text) {
  return parser->token.kind == kind && name_is(parser->token.text, text);
}

static inline bool accept_token(Parser *parser, TokenKind kind, const char *text) {
  if (!at_token(parser, kind, text)) return false;
  advance(parser);
  return true;
}

static inline bool at_mark(const Parser *parser, const char *mark) {
  return at_token(parser, TOKEN_PUNCTUATION, mark);
}

static inline bool accept_mark(Parser *parser, const char *mark) {
  return accept_token(parser, TOKEN_PUNCTUATION, mark);
}

static inline bool accept_dotted(Parser *parser, const char *word) {
  return accept_token(parser, TOKEN_DOTTED, word);
}

bool ptx_expect_mark(Parser *parser, const char *mark);
bool ptx_expect_name(Parser *parser, Token *name);
bool ptx_expect_count(Parser *parser, int *count); // from 0 to INT_MAX

// A number or an integer expression, as one token of its value.
bool ptx_parse_constant(Parser *parser, Token *constant);
// The constant as a value of `type`.
bool ptx_constant_bits(Parser *parser, Token constant, PtxType type, uint64_t *bits);

// Refuses what the module's .target or .version lacks.
bool ptx_check_available(Parser *parser, TextPlace place, const char *what, Since since);

// Declarations (declarations.c)

typedef struct {
  int declared, jumps;
  uint64_t local_end;
} Scope;

Scope ptx_open_scope(Parser *parser);
void ptx_close_scope(Parser *parser, Scope scope); // resolves the jumps to its labels

Symbol *ptx_lookup(Parser *parser, Name name);                               // null if undeclared
Symbol *ptx_declare(Parser *parser, Token name, SymbolKind kind, int index); // null after a fault

bool ptx_parse_registers(Parser *parser);                              // after .reg
bool ptx_parse_variables(Parser *parser, Space space, bool is_extern); // after the space
// An entry's parameter is placed after `*end`, and a function's in local memory if that is null.
bool ptx_parse_parameter(Parser *parser, uint64_t *end, int *variable, bool *is_pointer);

// Instructions (instruction.c, operands.c)

bool ptx_parse_instruction(Parser *parser);
bool ptx_parse_jump_table(Parser *parser); // after .branchtargets
bool ptx_append_return(Parser *parser, TextPlace place);

// An operand as it was written, before a form gives it a type.
typedef struct {
  Token token; // a constant, or the name
  Operand operand;
  PtxType type; // of a register
  int elements; // of a whole vector register; else 0
  bool is_sink, is_label;
} Term;

typedef struct {
  Term terms[MAX_RESULTS];
  int count;
  bool is_address;
  bool is_pair; // d|p
} Written;

enum { MAX_WRITTEN = 8 };

bool ptx_parse_term(Parser *parser, Term *term);

// Fills in the instruction's operands, if they fit its reading.
bool ptx_bind_operands(Parser *parser, Instruction *instruction, const Written *written, int count);
