// The ops of TTIR whose form changed.
#include "dialects/hints.h"
#include "dialects/reader/rules.h"
#include "utils/text.h"

// Triton 2

// `: (A) -> B`, and `: (A, A) -> B`, are now `: A -> B`.
static void drop_parentheses(Part *part, OpText op) {
  Token *bracket = op.colon + 1;
  if (op.is_generic || !has_types(op) || !opens(bracket, "(") || bracket->span == 1) return;
  erase((Span){bracket_items(part->arena, bracket).at[0].end, skip(bracket)});
  erase_token(bracket);
}

static void rewrite_view(Part *part, OpText op) {
  rename_op(part, op, "tt.reshape");
  default_attribute(part, op, "allow_reorder", "unit");
  drop_parentheses(part, op);
}

static void rewrite_trans(Part *part, OpText op) {
  if (part->is_before_3_0 || (!op.is_generic && opens(op.colon + 1, "(")))
    default_attribute(part, op, "order", "array<i32: 1, 0>");
  drop_parentheses(part, op);
}

static bool is_block_pointer(Span type) {
  return token_is(type.first, "!tt.ptr") && token_is(type.first + 2, "tensor");
}

// Loads and stores gave the type of the data, after that of a block pointer if they used one.
static void rewrite_access(Part *part, OpText op) {
  if (op.is_generic || !has_types(op)) return;
  Span type = first_type(op);
  if (token_is(type.end, "->") || token_is(type.end, ",")) {
    erase((Span){type.end, type_after(type).end});
  } else if (part->is_before_3_0 && !is_block_pointer(type)) {
    Span element = type;
    if (token_is(type.first, "tensor") && type.first[1].span > 1)
      element = bracket_items(part->arena, type.first + 1).at[0];
    Dimensions shape = dimensions_of(part, element.first);
    respell(part->arena, element.first, "%s!tt.ptr<%s", shape.prefix, shape.element);
    insert_after(part->arena, element.end - 1, ">");
  }
}

static bool states_precision(OpText op) {
  for (Token *token = op.name; token < op.colon; token++)
    if (token_is(token, "inputPrecision")) return true;
  return false;
}

static void rewrite_dot(Part *part, OpText op) {
  erase_item(dictionary_entry(op.attributes, "transA"));
  erase_item(dictionary_entry(op.attributes, "transB"));
  Token *allowed = dictionary_value(op.attributes, "allowTF32");
  if (!allowed || states_precision(op)) return;
  respell(part->arena, allowed - 2, "inputPrecision");
  respell(part->arena, allowed, token_is(allowed, "true") ? "0 : i32" : "2 : i32");
}

// The flags outlived their meaning, and a true one would be silently ignored.
static void check_not_transposed(Part *part, OpText op) {
  static const char *const keys[] = {"transA", "transB"};
  for (int i = 0; i < COUNT_OF(keys); i++) {
    Token *value = dictionary_value(op.attributes, keys[i]);
    if (value && token_is(value, "true"))
      refuse(part, value - 2, "%s lost its meaning in Triton 2.0; use tt.trans", keys[i]);
  }
}

static void rewrite_grid_query(Part *part, OpText op) {
  Token *axis = dictionary_value(op.attributes, "axis");
  if (op.is_generic || op.attributes != op.name + 1 || !axis) return;
  int64_t number = token_number(axis);
  if (number < 0 || number > 2) return;
  insert_after(part->arena, op.name, " %c", "xyz"[number]);
  erase_item(dictionary_entry(op.attributes, "axis"));
}

static void rewrite_atomic(Part *part, OpText op) {
  if (!op.is_generic || !op.attributes) return;
  default_attribute(part, op, "sem", "4 : i32");   // acq_rel
  default_attribute(part, op, "scope", "1 : i32"); // gpu
}

static void rewrite_scan(Part *part, OpText op) { default_attribute(part, op, "reverse", "false"); }

static void rewrite_fp_to_fp(Part *part, OpText op) {
  if (!part->is_before_3_0 || op.is_generic || !has_types(op) || op.colon != op.name + 2) return;
  Span from = first_type(op);
  if (element_bits_of(part, type_after(from)) <= element_bits_of(part, from))
    insert_after(part->arena, op.name + 1, ", rounding = rtne");
}

static void rewrite_extern(Part *part, OpText op) {
  bool is_pure = !token_starts(op.name, op.is_generic ? "\"tt.impure" : "tt.impure");
  rename_op(part, op, "tt.extern_elementwise");
  default_attribute(part, op, "pure", is_pure ? "true" : "false");
}

// Up to 3.3

static void rewrite_reshape(Part *part, OpText op) {
  Token *value = dictionary_value(op.attributes, "allow_reorder");
  if (value && token_is(value, "true")) respell(part->arena, value, "unit");
  if (value && token_is(value, "false")) erase_item((Span){value - 2, value + 1});
}

// The location says what the file, the function and the line did.
static void rewrite_assert(Part *part, OpText op) {
  (void)part;
  Token *message = op.name + 3;
  if (op.is_generic || !token_is(message + 1, ",") || token_number(message + 6) < 0) return;
  erase((Span){message + 1, message + 7});
}

static void rewrite_print(Part *part, OpText op) {
  if (dictionary_value(op.attributes, "isSigned") || (op.attributes && part->is_after_3_1)) return;
  Text signs = {.arena = part->arena};
  Token *value = op.is_generic ? op.name + 2 : op.colon + 1;
  for (bool more = has_types(op) && is_value(value); more; value += 2) {
    text_format(&signs, signs.length ? ", 1" : ": 1");
    more = token_is(value + 1, ",");
  }
  const char *array = arena_format(part->arena, "array<i32%s>", text_string(&signs));
  if (op.attributes) default_attribute(part, op, "isSigned", array);
  else default_attribute(part, op, "hex = false, isSigned", array);
}

// In 3.2 the left operand always had a scale, and commas stood for the keyword.
static void rewrite_dot_scaled(Part *part, OpText op) {
  if (op.is_generic || !has_types(op) || op.attributes) return;
  Token *last = op.name + 1;
  while (token_is(last + 1, ",") && is_value(last + 2)) last += 2;
  ptrdiff_t operands = (last - op.name + 1) / 2;
  if (operands > 3) respell(part->arena, op.name + 2, " scale");
  if (operands > 4) respell(part->arena, op.name + 6, " scale");
  if (operands > 3) default_attribute(part, op, "fastMath", "false");
}

static void rewrite_assume(Part *part, OpText op) {
  if (op.is_generic && !op.attributes) default_attribute(part, op, "op_bundle_sizes", "array<i32>");
}

// Up to 3.1, the front end borrowed LLVM's op for a value that is not there yet.
static void rewrite_undefined(Part *part, OpText op) {
  if (!part->is_lowered) rename_op(part, op, "ub.poison");
}

// Up to 3.2, a descriptor was a pointer to its bytes.
static void rewrite_descriptor_access(Part *part, OpText op) {
  Span pointer = first_type(op);
  if (op.is_generic || !has_types(op) || !token_is(pointer.first, "!tt.ptr")) return;
  Dimensions block = dimensions_of(part, shape_word(type_after(pointer)));
  use_as_descriptor(part, op, pointer,
                    arena_format(part->arena, "%s%s", block.prefix, block.element));
}

// From 3.9

// A storing atomic is an exchange whose result nobody reads.
static void rewrite_atomic_store(Part *part, OpText op) {
  if (op.is_generic || !has_types(op)) return;
  Span pointers = first_type(op);
  Token *pointer = pointers.first;
  while (pointer < pointers.end && !token_is(pointer, "!tt.ptr")) pointer++;
  const char *data = type_with_element(part, pointers, token_text(part->arena, pointer + 2));
  bool is_masked = token_is(op.name + 8, ",");
  rename_op(part, op, "tt.atomic_rmw exch,");
  default_attribute(part, op, ONE_WAY_ATTRIBUTE, "unit");
  insert_after(part->arena, op.colon, " (");
  insert_after(part->arena, pointers.end - 1, ", %s%s%s) -> %s", data, is_masked ? ", " : "",
               is_masked ? type_with_element(part, pointers, "i1") : "", data);
}

// A loading atomic is an `or` of zero, on the data's bits.
static void rewrite_atomic_load(Part *part, OpText op) {
  Arena *arena = part->arena;
  Span operands = first_type(op), data = type_after(operands);
  if (op.is_generic || !opens(operands.first, "(") || operands.first->span == 1) return;
  const char *integer = arena_format(arena, "i%d", element_bits_of(part, data));
  const char *bits = type_with_element(part, data, integer);
  const char *pointers = type_with_element(part, data, arena_format(arena, "!tt.ptr<%s>", integer));
  Span pointer_type = bracket_items(arena, operands.first).at[0];
  Token *pointer = op.name + 5;

  const char *cast = insert_op(part, op, "tt.bitcast %s : %s -> %s", token_text(arena, pointer),
                               span_text(arena, pointer_type), pointers);
  const char *zero = insert_op(part, op, "arith.constant %s : %s",
                               token_is(data.first, "tensor") ? "dense<0>" : "0", bits);
  if (op.attributes) default_entry(part, op.attributes, ONE_WAY_ATTRIBUTE, "unit");
  else insert_before(arena, op.colon, "{%s} ", ONE_WAY_ATTRIBUTE);
  const char *loaded =
      insert_op(part, op, "tt.atomic_rmw or, %s %s, %s%s (%s, %s%s -> %s",
                span_text(arena, (Span){op.name + 1, pointer}), cast, zero,
                span_text(arena, (Span){pointer + 1, operands.first}), pointers, bits,
                span_text(arena, (Span){pointer_type.end, operands.end}), bits);
  erase((Span){op.name + 1, operands.end});
  respell(arena, op.name, "tt.bitcast %s : %s", loaded, bits);
}

static void rewrite_grid_dependency(Part *part, OpText op) {
  if (op.is_generic) return;
  respell(part->arena, op.name,
          "tt.elementwise_inline_asm \"griddepcontrol.%s; mov.b32 $0, 0;\" "
          "{constraints = \"=r\", packed_element = 1 : i32, pure = false} -> i32",
          token_ends(op.name, "wait") ? "wait" : "launch_dependents");
}

const OpRule tt_op_rules[] = {
    {"tt.splat", drop_parentheses},
    {"tt.broadcast", drop_parentheses},
    {"tt.expand_dims", drop_parentheses},
    {"tt.cat", drop_parentheses},
    {"ttg.convert_layout", drop_parentheses},
    {"tt.view", rewrite_view},
    {"tt.trans", rewrite_trans},
    {"tt.load", rewrite_access},
    {"tt.store", rewrite_access},
    {"tt.dot", check_not_transposed},
    {"tt.dot", rewrite_dot},
    {"tt.get_program_id", rewrite_grid_query},
    {"tt.get_num_programs", rewrite_grid_query},
    {"tt.atomic_rmw", rewrite_atomic},
    {"tt.atomic_cas", rewrite_atomic},
    {"tt.scan", rewrite_scan},
    {"tt.fp_to_fp", rewrite_fp_to_fp},
    {"tt.pure_extern_elementwise", rewrite_extern},
    {"tt.impure_extern_elementwise", rewrite_extern},
    {"tt.reshape", rewrite_reshape},
    {"tt.assert", rewrite_assert},
    {"tt.print", rewrite_print},
    {"tt.dot_scaled", rewrite_dot_scaled},
    {"llvm.intr.assume", rewrite_assume},
    {"llvm.mlir.undef", rewrite_undefined},
    {"tt.descriptor_load", rewrite_descriptor_access},
    {"tt.descriptor_store", rewrite_descriptor_access},
    {"tt.atomic_store", rewrite_atomic_store},
    {"tt.atomic_load", rewrite_atomic_load},
    {"tt.grid_dependency_wait", rewrite_grid_dependency},
    {"tt.grid_dependency_launch_dependents", rewrite_grid_dependency},
    {NULL, NULL},
};
