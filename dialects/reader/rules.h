// The rules that bring a module to our syntax. A rule goes by the form that it sees, not by a
// version number, which IR does not carry; and it leaves what it does not recognize, for MLIR's
// parser to report.
#pragma once

#include "dialects/reader/tokens.h"

// One module, or one part of a file that --split-input-file would split.
typedef struct Part {
  Arena *arena;
  Span tokens;
  // Where the same text means different things, the rest of the module decides.
  bool is_before_3_0, is_before_3_3, is_after_3_1, is_after_3_8;
  bool has_short_names, has_target; // It says ttg rather than triton_gpu; it has ttg.target.
  bool is_lowered;                  // To the LLVM dialect.
  int64_t num_warps, num_ctas;      // 0 if it does not say.
  int temporaries;
  const Token *refused;
  const char *refusal;
} Part;

// The steps, in their order.
void note_version(Part *part);
void rewrite_words(Part *part);
void mend_words(Part *part); // Of what copying did to them.
void forget_missing_locations(Part *part);
void find_refusal(Part *part);
void rewrite_types(Part *part);
void rewrite_ops(Part *part);

// Keeps the first refusal of a part.
void refuse(Part *part, const Token *token, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Types

enum { MAX_DIMENSIONS = 16 };

// The word that opens a shaped type, such as 64x32xf16.
typedef struct Dimensions {
  int rank;
  int64_t size[MAX_DIMENSIONS];
  const char *prefix;  // "64x32x"
  const char *element; // "f16"; empty when the element type is the next token.
} Dimensions;

Dimensions dimensions_of(Part *part, const Token *word);
// The token that holds a type's dimensions and its element's name.
static inline Token *shape_word(Span type) {
  return type.end - type.first > 2 ? type.first + 2 - (type.first->span != 0) : type.first;
}
// 0 for anything but a number.
int element_bits_of(Part *part, Span type);
// The type with another element type, as text.
const char *type_with_element(Part *part, Span type, const char *element);

// Ops

typedef struct OpText {
  Token *name;
  bool is_generic;
  Token *attributes; // The brace of the properties or the attributes; null without either.
  Token *colon;      // Before the types; for an op without any, the token after the op.
} OpText;

typedef struct OpRule {
  const char *name; // As it is after rewrite_words.
  void (*rewrite)(Part *part, OpText op);
} OpRule;

// Each ends with a null name.
extern const OpRule tt_op_rules[], gpu_op_rules[];

OpText op_text_at(Token *name);
static inline bool has_types(OpText op) { return token_is(op.colon, ":"); }
static inline Span first_type(OpText op) { return type_at(op.colon + 1); }
// The type after the arrow or the comma that follows `type`.
static inline Span type_after(Span type) { return type_at(skip(type.end)); }
void rename_op(Part *part, OpText op, const char *name);
// Adds `key = value` to a dictionary, or to an op, that lacks the key.
void default_entry(Part *part, Token *brace, const char *key, const char *value);
void default_attribute(Part *part, OpText op, const char *key, const char *value);
// Puts an op in front of `op`, on its line, and returns the name of its result.
const char *insert_op(Part *part, OpText op, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// The name of the op that gave the value, if it stands earlier in the text; else null.
Token *definition_of(Part *part, const Token *value);
// The op's first operand, of the type `pointer`, becomes a descriptor of such a block: "32x64xf16".
void use_as_descriptor(Part *part, OpText op, Span pointer, const char *block);
