// Loads a module in one pass over its text: the header, then variables and functions. What may be
// used before it is defined (callees, the start of dynamic shared memory) is settled at the end.
#include "exec/sim/parser.h"

#include "utils/bits.h"

#include <limits.h>

static bool parse_version(Parser *parser) {
  if (!accept_dotted(parser, "version")) return ptx_expected(parser, ".version");
  Name text = parser->token.text;
  if (parser->token.kind != TOKEN_F64 || text.length != 3 || text.at[1] != '.')
    return ptx_expected(parser, "a version such as 8.7");
  parser->module->version = (text.at[0] - '0') * 10 + (text.at[2] - '0');
  advance(parser);
  return true;
}

static bool parse_target(Parser *parser) {
  Token name;
  if (!accept_dotted(parser, "target")) return ptx_expected(parser, ".target");
  if (!ptx_expect_name(parser, &name)) return false;
  const Gpu *gpu = parser->module->gpu = ptx_gpu(name.text);
  if (!gpu)
    return UNSUPPORTED(parser, name.place, "the simulator does not know the target '%.*s'",
                       name.text.length, name.text.at);
  if (!ptx_check_available(parser, name.place, gpu->name, (Since){0, gpu->ptx})) return false;
  while (accept_mark(parser, ",")) // debug, or a texture mode
    if (!ptx_expect_name(parser, &name)) return false;
  return true;
}

static bool parse_address_size(Parser *parser) {
  TextPlace place = parser->token.place;
  if (accept_dotted(parser, "address_size") && accept_token(parser, TOKEN_INTEGER, "64"))
    return true;
  return UNSUPPORTED(parser, place, "the simulator needs '.address_size 64' after the target");
}

// LLVM writes a byte that is not printable ASCII in octal.
static const char *unescaped(Arena *arena, Name text) {
  enum { OCTAL_DIGITS = 3 };
  char *string = arena_string(arena, text.at, (size_t)text.length), *end = string;
  for (const char *at = string; *at; at++) {
    bool is_escape = at[0] == '\\' && at[1];
    at += is_escape;
    if (is_escape && strspn(at, "01234567") >= OCTAL_DIGITS) {
      *end++ = (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0'));
      at += OCTAL_DIGITS - 1;
    } else {
      *end++ = *at;
    }
  }
  *end = '\0';
  return string;
}

static bool expect_string(Parser *parser, const char **string) {
  if (parser->token.kind != TOKEN_STRING) return ptx_expected(parser, "a string");
  Name text = advance(parser).text;
  *string = unescaped(&parser->module->arena, text);
  return true;
}

static void skip_line(Parser *parser, int line) {
  while (parser->token.kind != TOKEN_END && parser->token.place.line == line) advance(parser);
}

static bool parse_file(Parser *parser) {
  SourceFile file = {0};
  int line = parser->token.place.line;
  if (!ptx_expect_count(parser, &file.number) || !expect_string(parser, &file.path)) return false;
  PUSH(&parser->module->arena, parser->module->files, file);
  if (at_mark(parser, ",")) skip_line(parser, line); // a time stamp and a size
  return true;
}

static bool parse_location(Parser *parser) {
  SourcePlace place;
  int line = parser->token.place.line;
  if (!ptx_expect_count(parser, &place.file) || !ptx_expect_count(parser, &place.line) ||
      !ptx_expect_count(parser, &place.column))
    return false;
  // Line 0 marks code merged from several lines; the last real one is the better guess.
  if (place.line > 0) parser->source = place;
  if (at_mark(parser, ",")) skip_line(parser, line); // where it was inlined
  return true;
}

static bool parse_pragma(Parser *parser) {
  const char *ignored;
  do {
    if (!expect_string(parser, &ignored)) return false;
  } while (accept_mark(parser, ","));
  return ptx_expect_mark(parser, ";");
}

// Sections hold only debug information.
static bool skip_section(Parser *parser) {
  advance(parser);
  if (!ptx_expect_mark(parser, "{")) return false;
  while (parser->token.kind != TOKEN_END && !at_mark(parser, "}")) advance(parser);
  return ptx_expect_mark(parser, "}");
}

// What may stand both in and outside a function.
static bool parse_directive(Parser *parser, bool is_extern) {
  if (accept_dotted(parser, "shared")) return ptx_parse_variables(parser, SPACE_SHARED, is_extern);
  if (accept_dotted(parser, "global")) return ptx_parse_variables(parser, SPACE_GLOBAL, is_extern);
  if (accept_dotted(parser, "const")) return ptx_parse_variables(parser, SPACE_CONST, is_extern);
  if (accept_dotted(parser, "file")) return parse_file(parser);
  if (accept_dotted(parser, "pragma")) return parse_pragma(parser);
  Token word = parser->token;
  if (word.kind != TOKEN_DOTTED) return ptx_expected(parser, "a directive");
  return UNSUPPORTED(parser, word.place, "the simulator does not know the directive '.%.*s' here",
                     word.text.length, word.text.at);
}

static bool at_label(const Parser *parser) {
  if (parser->token.kind != TOKEN_NAME || *parser->lexer.at == '.') return false;
  Lexer ahead = parser->lexer;
  Token next = ptx_next_token(&ahead);
  return next.kind == TOKEN_PUNCTUATION && name_is(next.text, ":");
}

static bool parse_statements(Parser *parser);

static bool parse_block(Parser *parser) {
  if (parser->depth > MAX_NESTING)
    return UNSUPPORTED(parser, parser->token.place, "this block is nested too deeply");
  Scope scope = ptx_open_scope(parser);
  if (!parse_statements(parser)) return false;
  ptx_close_scope(parser, scope);
  return true;
}

static bool parse_statement(Parser *parser) {
  if (at_mark(parser, "{")) return parse_block(parser);
  if (accept_mark(parser, ";")) return true;
  if (at_label(parser)) {
    Token label = advance(parser);
    advance(parser);
    return ptx_declare(parser, label, SYMBOL_LABEL, parser->module->code.count) != NULL;
  }
  if (parser->token.kind != TOKEN_DOTTED) return ptx_parse_instruction(parser);
  if (accept_dotted(parser, "loc")) return parse_location(parser);
  if (accept_dotted(parser, "branchtargets")) return ptx_parse_jump_table(parser);
  if (accept_dotted(parser, "reg")) return ptx_parse_registers(parser);
  if (accept_dotted(parser, "local")) return ptx_parse_variables(parser, SPACE_LOCAL, false);
  if (accept_dotted(parser, "param")) return ptx_parse_variables(parser, SPACE_PARAM, false);
  return parse_directive(parser, accept_dotted(parser, "extern"));
}

static bool parse_statements(Parser *parser) {
  if (!ptx_expect_mark(parser, "{")) return false;
  while (!accept_mark(parser, "}"))
    if (!parse_statement(parser)) return false;
  return true;
}

static bool parse_parameters(Parser *parser, Function *function, Indices *list) {
  SimModule *module = parser->module;
  VEC(SimParameter) described = {0};
  if (!accept_mark(parser, "(") || accept_mark(parser, ")")) return true;
  do {
    int index = 0;
    bool is_pointer = false;
    if (!ptx_parse_parameter(parser, function->is_entry ? &function->parameter_bytes : NULL, &index,
                             &is_pointer))
      return false;
    const Variable *variable = &module->variables.at[index];
    PUSH(&module->arena, *list, index);
    PUSH(&module->arena, described,
         (SimParameter){variable->name, (uint32_t)variable->size, variable->type.kind == KIND_FLOAT,
                        is_pointer});
  } while (accept_mark(parser, ","));
  function->kernel.parameters = described.at;
  function->kernel.parameter_count = described.count;
  return ptx_expect_mark(parser, ")");
}

// One to three sizes, and their product.
static bool parse_shape(Parser *parser, int shape[3], int *product) {
  TextPlace place = parser->token.place;
  int64_t total = 1;
  for (int i = 0; i < 3; i++) {
    shape[i] = 1;
    if ((i == 0 || accept_mark(parser, ",")) && !ptx_expect_count(parser, &shape[i])) return false;
    total = MIN(total * shape[i], INT_MAX);
  }
  *product = (int)total;
  return total > 0 || INVALID(parser, place, "a size must be at least 1");
}

static bool parse_cluster_shape(Parser *parser, TextPlace place, int *blocks) {
  int shape[3];
  return ptx_check_available(parser, place, ".reqnctapercluster", (Since){90, 78}) &&
         parse_shape(parser, shape, blocks) &&
         (*blocks == shape[0] ||
          UNSUPPORTED(parser, place, "the simulator's clusters lie along x"));
}

static bool parse_attribute(Parser *parser, Function *function) {
  TextPlace place = parser->token.place;
  int ignored[3];
  if (accept_dotted(parser, "reqntid"))
    return parse_shape(parser, function->required_shape, &function->kernel.required_threads);
  if (accept_dotted(parser, "maxntid")) return parse_shape(parser, ignored, &function->max_threads);
  if (accept_dotted(parser, "reqnctapercluster"))
    return parse_cluster_shape(parser, place, &function->cluster_size);
  if (accept_dotted(parser, "maxnreg")) return ptx_expect_count(parser, &function->max_registers);
  if (accept_dotted(parser, "minnctapersm") || accept_dotted(parser, "maxclusterrank"))
    return ptx_expect_count(parser, ignored);
  if (accept_dotted(parser, "pragma")) return parse_pragma(parser);
  return accept_dotted(parser, "noreturn") || accept_dotted(parser, "explicitcluster") ||
         ptx_expected(parser, "'{'");
}

// Finds or makes the function's place in the module. Its name belongs to the scope around the one
// that its results have opened.
static bool declare_function(Parser *parser, Token name) {
  SimModule *module = parser->module;
  const Symbol *known = ptx_lookup(parser, name.text);
  if (known && known->kind != SYMBOL_FUNCTION)
    return INVALID(parser, name.place, "'%.*s' is declared twice", name.text.length, name.text.at);
  if (!known) {
    Symbol *symbol = NEW(parser->arena, Symbol, 1);
    *symbol = (Symbol){SYMBOL_FUNCTION, name.text, .index = module->functions.count};
    *name_slot(&parser->symbols, name.text) = symbol;
    PUSH(&module->arena, module->functions, (Function){0});
    known = symbol;
  }
  parser->function = known->index;
  return true;
}

static bool parse_body(Parser *parser, Function *function, TextPlace place) {
  SimModule *module = parser->module;
  if (module->functions.at[parser->function].is_defined)
    return INVALID(parser, place, "'%s' is defined twice", function->kernel.name);
  function->is_defined = true;
  function->start = module->code.count;
  function->return_row = module->row_count++;
  module->functions.at[parser->function] = *function;
  parser->source = (SourcePlace){0};
  if (!parse_block(parser) || !ptx_append_return(parser, place)) return false;
  if (parser->jumps.count == 0) return true;
  Token label = parser->jumps.at[0].label;
  return INVALID(parser, label.place, "there is no label '%.*s'", label.text.length, label.text.at);
}

static bool parse_function(Parser *parser, bool is_entry) {
  SimModule *module = parser->module;
  Function function = {.is_entry = is_entry};
  Token name;
  parser->local_end = module->local_bytes;
  Scope scope = ptx_open_scope(parser);
  if (!is_entry && !parse_parameters(parser, &function, &function.results)) return false;
  if (!ptx_expect_name(parser, &name) || !declare_function(parser, name)) return false;
  function.kernel.name = arena_string(&module->arena, name.text.at, (size_t)name.text.length);
  if (!parse_parameters(parser, &function, &function.parameters)) return false;
  while (parser->token.kind == TOKEN_DOTTED)
    if (!parse_attribute(parser, &function)) return false;
  if (!accept_mark(parser, ";")) {
    if (!parse_body(parser, &function, name.place)) return false;
  } else if (!module->functions.at[parser->function].is_defined) {
    function.library = ptx_library_function(module, &function);
    module->functions.at[parser->function] = function;
  }
  ptx_close_scope(parser, scope);
  return true;
}

static bool parse_top_level(Parser *parser) {
  if (accept_dotted(parser, "section")) return skip_section(parser);
  bool is_extern = accept_dotted(parser, "extern");
  if (!accept_dotted(parser, "visible") && !accept_dotted(parser, "weak"))
    accept_dotted(parser, "common");
  if (accept_dotted(parser, "entry")) return parse_function(parser, true);
  if (accept_dotted(parser, "func")) return parse_function(parser, false);
  return parse_directive(parser, is_extern);
}

static bool same_sizes(const SimModule *module, Indices given, Indices declared) {
  if (given.count != declared.count) return false;
  for (int i = 0; i < given.count; i++)
    if (module->variables.at[given.at[i]].size != module->variables.at[declared.at[i]].size)
      return false;
  return true;
}

static bool check_call(Parser *parser, const Instruction *instruction) {
  const SimModule *module = parser->module;
  const Call *call = instruction->call;
  const Function *callee = &module->functions.at[call->callee];
  const char *name = callee->kernel.name;
  if (callee->is_entry)
    return INVALID(parser, instruction->place, "'%s' is an entry, and cannot be called", name);
  if (!callee->is_defined && !callee->library)
    return UNSUPPORTED(parser, instruction->place, "the function '%s' has no body", name);
  return (same_sizes(module, call->arguments, callee->parameters) &&
          same_sizes(module, call->results, callee->results)) ||
         INVALID(parser, instruction->place, "this call does not match the parameters of '%s'",
                 name);
}

static void place_dynamic_shared(SimModule *module) {
  FOR_EACH (variable, module->variables)
    if (variable->is_dynamic)
      module->shared_bytes =
          (uint64_t)round_up((int64_t)module->shared_bytes, (int64_t)variable->alignment);
  FOR_EACH (variable, module->variables)
    if (variable->is_dynamic) variable->address = module->shared_bytes;
}

static bool parse_module(Parser *parser) {
  advance(parser);
  if (!parse_version(parser) || !parse_target(parser) || !parse_address_size(parser)) return false;
  while (parser->token.kind != TOKEN_END)
    if (!parse_top_level(parser)) return false;
  FOR_EACH (instruction, parser->module->code)
    if (instruction->call && !check_call(parser, instruction)) return false;
  place_dynamic_shared(parser->module);
  return true;
}

SimModule *sim_load(const char *ptx, const char *name, Fault *fault) {
  Arena kept = {0}, scratch = {0};
  SimModule *module = NEW(&kept, SimModule, 1);
  module->name = arena_string(&kept, name, strlen(name));
  module->arena = kept;
  module->row_count = SINK_ROW + 1;
  *fault = (Fault){0};
  Parser parser = {.module = module,
                   .arena = &scratch,
                   .fault = fault,
                   .lexer = {.at = ptx, .line_start = ptx, .line = 1},
                   .symbols = {.arena = &scratch},
                   .mnemonics = {.arena = &scratch}};
  bool parsed = parse_module(&parser);
  arena_free(&scratch);
  if (parsed) {
    *fault = (Fault){0}; // readings that did not fit may have left a message
    return module;
  }
  sim_free(module);
  return NULL;
}
