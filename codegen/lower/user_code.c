// The elementwise ops that run code of the user's: a library function, inline PTX or a region. The
// last two take elements in packs, as analysis/user_code.h lays down. Where the layout splits a
// pack between threads, the operands first move to one that does not, and the results move back.
#include "analysis/user_code.h"

#include "codegen/lower/casts.h"
#include "codegen/lower/elementwise.h"
#include "codegen/lower/transfer.h"
#include "utils/bits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Given `pack` elements of each operand in a row, returns as many of each result.
typedef Values (*PackFunction)(Lowering *l, Op op, Values arguments);

static Values run_if(Lowering *l, Op op, Value runs, PackFunction run, Values arguments) {
  if (emitted_is(runs, 1)) return run(l, op, arguments);
  int pack = pack_size(op);
  Values zeros = values_new(l->arena, result_count(op) * pack);
  for (int i = 0; i < zeros.count; i++)
    zeros.at[i] = emit_zero(l->e, lowered_type(l, result_type(op, i / pack)));
  Block join = emit_if(l->e, runs, zeros);
  return emit_end_if(l->e, join, run(l, op, arguments));
}

static Values *run_packs(Lowering *l, Op op, const UserCodePlan *plan, const Values *operands,
                         PackFunction run) {
  const Layout *layout = &plan->in.to;
  int pack = pack_size(op), count = layout_register_count(layout);
  uint32_t inside = (uint32_t)MIN(pack, count) - 1;
  Value runs = plan->owners_only ? emit_is_owner(l->e, layout) : emit_bool(l->e, true);
  Values *results = NEW(l->arena, Values, result_count(op));
  for (int i = 0; i < result_count(op); i++) results[i] = values_new(l->arena, count);

  int *members = NEW(l->arena, int, pack);
  Values arguments = values_new(l->arena, operand_count(op) * pack);
  for (int first = 0; first < count; first++) {
    if (layout_element(layout, first, 0) & inside) continue;
    for (int i = 0; i < pack; i++) members[i] = first | layout_register_of(layout, i & inside);
    for (int i = 0; i < arguments.count; i++)
      arguments.at[i] = operands[i / pack].at[members[i % pack]];
    Values made = run_if(l, op, runs, run, arguments);
    for (int i = 0; i < made.count; i++)
      if (i % pack < count) results[i / pack].at[members[i % pack]] = made.at[i];
  }
  return results;
}

static void lower_in_packs(Lowering *l, Op op, PackFunction run) {
  Emitter *e = l->e;
  UserCodePlan plan = plan_user_code(op);
  int count = operand_count(op);
  Values *operands = NEW(l->arena, Values, count);
  for (int i = 0; i < count; i++) operands[i] = lowered(l, op_operand(op, i));
  if (count) emit_transfer(e, &plan.in, op, operands, count);

  Values *results = run_packs(l, op, &plan, operands, run);
  if (!op_is_used(op)) return;
  for (int i = 0; plan.owners_only && i < result_count(op); i++)
    results[i] = shuffle_from_owners(e, &plan.out.from, results[i]);
  if (plan.in.through_shared && plan.out.through_shared) emit_barrier(e); // They share the scratch.
  emit_transfer(e, &plan.out, op, results, result_count(op));
  for (int i = 0; i < result_count(op); i++) set_lowered(l, op_result(op, i), results[i]);
}

// Some of libdevice's integer functions give poison at the end of their range, as abs does.
static Values call_function(Lowering *l, Op op, Values arguments) {
  Type type = lowered_type(l, result_type(op, 0));
  Values results = emit_call(l->e, tt_extern_elementwise_symbol(op), TYPES(type), arguments);
  return is_float(type) ? results : emit(l->e, (Instruction){LLVM_FREEZE, TYPES(type), results});
}

void lower_extern_call(Lowering *l, Op op) { lower_in_packs(l, op, call_function); }

static Values run_region(Lowering *l, Op op, Values arguments) {
  return lower_region(l, tt_map_elementwise_scalar_op(op), arguments);
}

void lower_map(Lowering *l, Op op) { lower_in_packs(l, op, run_region); }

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
  int64_t output = strtoll(item, NULL, 10);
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
  return bits == 1 ? 1 : MIN(MAX(32 / bits, 1), pack_size(op));
}

static int asm_register_count(Op op, Types types) {
  int pack = pack_size(op);
  int count = 0;
  FOR_EACH (type, types) count += (int)ceil_div(pack, elements_per_register(op, *type));
  return count;
}

bool check_inline_asm(Arena *arena, Op op) {
  if (!is_power_of_two(pack_size(op)))
    return op_error(op, "needs a power of two for packed_element, as every tensor's size is one");
  const char *text = tt_elementwise_inline_asm_constraints(op);
  Constraints constraints = parse_constraints(arena, text);
  for (int i = 0; i < constraints.count; i++)
    if (!letter_bits(constraints.letters[i]))
      return op_error(op,
                      "has constraints '%s'; expected outputs such as '=r' and then inputs, with "
                      "the letters b, c, h, r, f, l, d or n",
                      text);
  int outputs = asm_register_count(op, types_of(arena, op_results(arena, op)));
  int inputs = asm_register_count(op, types_of(arena, op_operands(arena, op)));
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
  if (letter == 'n' && number_bits(type_of(bits)) > letter_bits(letter)) return bits;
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
  int pack = pack_size(op);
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
  if (opcode == PTX_USER) text = arena_format(l->arena, "%s,~{memory}", text); // It may be a fence.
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

void lower_inline_asm(Lowering *l, Op op) { lower_in_packs(l, op, run_asm); }
