// The elementwise ops that run code of the user's: a library function, inline PTX or a region. The
// last two take a thread's registers in packs, and a short pack is filled by repeating an element.
#include "codegen/lower/casts.h"
#include "codegen/lower/elementwise.h"
#include "utils/bits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Given `pack` elements of each operand in a row, returns as many of each result.
typedef Values (*PackFunction)(Lowering *l, Op op, Values arguments);

static void lower_in_packs(Lowering *l, Op op, int pack, PackFunction run) {
  Value model = result_count(op) ? op_result(op, 0) : op_operand(op, 0);
  int count = exists(model) ? register_count(l, model) : 1;
  Values *results = NEW(l->arena, Values, result_count(op));
  for (int first = 0; first < count; first += pack) {
    Values arguments = values_new(l->arena, operand_count(op) * pack);
    for (int i = 0; i < arguments.count; i++)
      arguments.at[i] = lowered_at(l, op_operand(op, i / pack), MIN(first + i % pack, count - 1));
    Values made = run(l, op, arguments);
    for (int i = 0; i < made.count; i++)
      if (first + i % pack < count) PUSH(l->arena, results[i / pack], made.at[i]);
  }
  for (int i = 0; i < result_count(op); i++) set_lowered(l, op_result(op, i), results[i]);
}

static Values call_function(Lowering *l, Op op, Values arguments) {
  return emit_call(l->e, tt_extern_elementwise_symbol(op),
                   TYPES(lowered_type(l, result_type(op, 0))), arguments);
}

void lower_extern_call(Lowering *l, Op op) { lower_in_packs(l, op, 1, call_function); }

static Values run_region(Lowering *l, Op op, Values arguments) {
  return lower_region(l, tt_map_elementwise_scalar_op(op), arguments);
}

void lower_map(Lowering *l, Op op) {
  lower_in_packs(l, op, tt_map_elementwise_pack(op), run_region);
}

// Inline PTX

// The register letter of each operand, outputs first.
typedef struct Constraints {
  char *letters;
  int count, output_count;
} Constraints;

// An input that is tied to an output has that output's letter; what is not understood has none.
static char letter_of(const Constraints *constraints, const char *item) {
  item += strspn(item, " =&");
  if (!isdigit((unsigned char)*item)) return *item && strchr(", ", item[1]) ? *item : '\0';
  long output = strtol(item, NULL, 10);
  return output < constraints->output_count ? constraints->letters[output] : '\0';
}

static Constraints parse_constraints(Arena *arena, const char *text) {
  Constraints constraints = {NEW(arena, char, strlen(text))};
  while (*text) {
    text += strspn(text, " ");
    bool is_output = *text == '=';
    bool is_misplaced = is_output && constraints.count > constraints.output_count;
    char letter = is_misplaced ? '\0' : letter_of(&constraints, text);
    if (*text != '~') constraints.letters[constraints.count++] = letter;
    constraints.output_count += is_output;
    text += strcspn(text, ",");
    text += *text == ',';
  }
  return constraints;
}

// 0 for a letter that names no register.
static int letter_bits(char letter) {
  switch (letter) {
  case 'b': return 1;
  case 'c':
  case 'h': return 16;
  case 'f':
  case 'n':
  case 'r': return 32;
  case 'd':
  case 'l': return 64;
  default: return 0;
  }
}

// Elements narrower than 32 bits share a register; booleans have one each.
static int elements_per_register(Op op, Type type) {
  int bits = element_bits(type);
  return bits == 1 ? 1 : MIN(MAX(32 / bits, 1), tt_elementwise_inline_asm_packed_element(op));
}

static int registers_for(Op op, Types types) {
  int pack = tt_elementwise_inline_asm_packed_element(op);
  int count = 0;
  FOR_EACH (type, types) count += (int)ceil_div(pack, elements_per_register(op, *type));
  return count;
}

bool check_inline_asm(Arena *arena, Op op) {
  const char *text = tt_elementwise_inline_asm_constraints(op);
  Constraints constraints = parse_constraints(arena, text);
  for (int i = 0; i < constraints.count; i++)
    if (!letter_bits(constraints.letters[i]))
      return op_error(op,
                      "has constraints '%s'; expected outputs such as '=r' and then inputs, with "
                      "the letters b, c, h, r, f, l, d or n",
                      text);
  int outputs = registers_for(op, types_of(arena, op_results(arena, op)));
  int inputs = registers_for(op, types_of(arena, op_operands(arena, op)));
  if (constraints.output_count == outputs && constraints.count == outputs + inputs) return true;
  return op_error(op, "needs constraints for %d output and %d input registers, but has '%s'",
                  outputs, inputs, text);
}

// Operands travel as integers as wide as their registers, which in PTX have no other type.
static Value to_register(Emitter *e, Values elements, char letter) {
  Type type = type_of(elements.at[0]);
  Value bits = elements.at[0];
  if (!same(type, e->i1)) {
    int width = packed_bits(type) << floor_log2(2 * elements.count - 1);
    bits = emit_repack(e, elements, int_type(e->b.context, width)).at[0];
  }
  return emit_resize(e, bits, int_type(e->b.context, letter_bits(letter)), false);
}

static Values from_register(Emitter *e, Value bits, Type element, int count) {
  Values one = values_new(e->b.arena, 1);
  if (same(element, e->i1)) {
    one.at[0] = emit_resize(e, bits, e->i1, false);
    return one;
  }
  int width = packed_bits(element) << floor_log2(2 * count - 1);
  one.at[0] = emit_resize(e, bits, int_type(e->b.context, width), false);
  return emit_unpack(e, one, element, count);
}

static const char *without_spaces(Arena *arena, const char *text) {
  Text kept = {.arena = arena};
  for (; *text; text++)
    if (*text != ' ') text_append(&kept, text, 1);
  return text_string(&kept);
}

static Values run_asm(Lowering *l, Op op, Values arguments) {
  Emitter *e = l->e;
  int pack = tt_elementwise_inline_asm_packed_element(op);
  const char *text = without_spaces(l->arena, tt_elementwise_inline_asm_constraints(op));
  Constraints constraints = parse_constraints(l->arena, text);
  const char *letter = constraints.letters;
  Types output_types = {0};
  while (output_types.count < constraints.output_count)
    PUSH(l->arena, output_types, int_type(e->b.context, letter_bits(*letter++)));

  Values inputs = {0};
  for (int i = 0; i < operand_count(op); i++) {
    int step = elements_per_register(op, operand_type(op, i));
    for (int first = 0; first < pack; first += step) {
      Values elements = {&arguments.at[i * pack + first], MIN(step, pack - first)};
      PUSH(l->arena, inputs, to_register(e, elements, *letter++));
    }
  }
  Opcode opcode = tt_elementwise_inline_asm_pure(op) ? PTX_USER_PURE : PTX_USER;
  Values outputs = emit_asm(e, (Instruction){opcode, output_types, inputs},
                            tt_elementwise_inline_asm_asm_string(op), text);
  Values results = {0};
  for (int i = 0, next = 0; i < result_count(op); i++) {
    Type element = lowered_type(l, result_type(op, i));
    int step = elements_per_register(op, result_type(op, i));
    for (int first = 0; first < pack; first += step)
      results =
          values_concat(l->arena, results,
                        from_register(e, outputs.at[next++], element, MIN(step, pack - first)));
  }
  return results;
}

void lower_inline_asm(Lowering *l, Op op) {
  lower_in_packs(l, op, tt_elementwise_inline_asm_packed_element(op), run_asm);
}
