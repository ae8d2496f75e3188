// tt.print and tt.assert, through the CUDA runtime's vprintf and __assertfail.
#include "analysis/divergence.h"
#include "codegen/lower/casts.h"
#include "codegen/lower/global_access.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <stdio.h>
#include <string.h>

static Attr declare_text(Lowering *l, const char *text) {
  Context context = l->e->b.context;
  size_t size = strlen(text) + 1;
  return emit_global(l->e, arena_format(l->arena, "__tt_text_%zu", l->texts.count), size,
                     ATTRS({"value", mlirStringAttrGet(context, mlirStringRefCreate(text, size))},
                           {"constant", attr_unit(context)}));
}

// A generic pointer to a copy of the text in global memory. Like a constant, it is in reach
// anywhere.
static Value emit_string(Lowering *l, const char *text) {
  Emitter *e = l->e;
  Attr key = attr_string(e->b.context, text);
  if (!set_has(&l->texts, key.ptr)) map_put(&l->texts, key.ptr, declare_text(l, text).ptr);
  NamedAttrs symbol = ATTRS({"global_name", (Attr){map_get(&l->texts, key.ptr)}});
  Builder top = builder_at_start(l->arena, e->entry, e->b.loc);
  Op address = build_instruction(
      &top, (Instruction){LLVM_ADDRESSOF, TYPES(e->global_pointer), .attrs = symbol});
  Instruction generic = {LLVM_ADDRSPACECAST, TYPES(e->generic_pointer),
                         VALUES(op_result(address, 0))};
  return op_result(build_instruction(&top, generic), 0);
}

// Printing. A line is "pid (0, 0, 0) idx ( 3, 12) prefix (operand 1) value", as Triton's is.

// vprintf reads its arguments from memory, each aligned to its size.
static Value emit_argument_buffer(Emitter *e, Type fields) {
  Builder b = builder_at_start(e->b.arena, e->entry, e->b.loc);
  Op one = build_instruction(&b, (Instruction){LLVM_CONSTANT, TYPES(e->i32),
                                               .attrs = ATTRS({"value", attr_i32(b.context, 1)})});
  Instruction buffer = {LLVM_ALLOCA, TYPES(e->generic_pointer), VALUES(op_result(one, 0)),
                        ATTRS({"elem_type", attr_type(fields)})};
  return op_result(build_instruction(&b, buffer), 0);
}

// The buffer is made by the first call, for later ones with the same types.
static void emit_printf(Emitter *e, Value format, Values arguments, Value *buffer) {
  Value fields = emit_struct(e, arguments);
  if (!exists(*buffer)) *buffer = emit_argument_buffer(e, type_of(fields));
  emit(e, (Instruction){LLVM_STORE, .operands = VALUES(fields, *buffer)});
  emit_call(e, "vprintf", TYPES(e->i32), VALUES(format, *buffer));
}

static Values emit_grid_place(Emitter *e) {
  Values id = VALUES(emit_program_id(e, 0), emit_program_id(e, 1), emit_program_id(e, 2));
  return values_concat(e->b.arena, id, (Values){0});
}

static void append_prefix(Text *format, Op op) {
  for (const char *c = tt_print_prefix(op); *c; c++)
    text_format(format, *c == '%' ? "%c%%" : "%c", *c);
}

static bool prints_signed(Op op, int operand) {
  return attr_int_item(tt_print_is_signed(op), operand) &&
         element_bits(operand_type(op, operand)) > 1;
}

static const char *line_format(Arena *arena, Op op, int operand) {
  Type type = operand_type(op, operand);
  Text format = {.arena = arena};
  text_format(&format, "pid (%%u, %%u, %%u) idx (");
  for (int dim = 0; dim < rank_of(type); dim++)
    text_format(&format, "%s%%%du", dim ? ", " : "",
                snprintf(NULL, 0, "%d", (int)dim_size(type, dim) - 1));
  text_format(&format, ")");
  append_prefix(&format, op);
  if (operand_count(op) > 1) text_format(&format, "(operand %d) ", operand);

  int bits = element_bits(type);
  const char *length = bits == 64 ? "ll" : "";
  if (exists(pointee_type(type))) text_format(&format, "%%p\n");
  else if (tt_print_hex(op)) text_format(&format, "0x%%0%d%sx\n", (int)ceil_div(bits, 4), length);
  else if (scalar_is_float(scalar_of(type))) text_format(&format, "%%f\n");
  else text_format(&format, "%%%s%c\n", length, prints_signed(op, operand) ? 'i' : 'u');
  return format.at;
}

// As C promotes the arguments of printf.
static Value promoted(Emitter *e, Op op, int operand, Value x) {
  Scalar scalar = scalar_of(operand_type(op, operand));
  if (scalar_is_float(scalar) && !tt_print_hex(op)) return emit_cast(e, x, scalar, SCALAR_F64);
  int bits = element_bits(operand_type(op, operand));
  return emit_resize(e, emit_bitcast(e, x, int_type(e->b.context, bits)),
                     bits == 64 ? e->i64 : e->i32, !tt_print_hex(op) && prints_signed(op, operand));
}

// Threads that were told apart each print what they have.
static Value emit_is_printer(Lowering *l, Op op, Type printed) {
  if (!l->divergent.arena) l->divergent = divergent_ops(l->arena, op_root(op));
  for (Op holder = op; exists(holder) && !is_tensor(printed); holder = op_parent(holder))
    if (set_has(&l->divergent, holder.ptr)) return emit_bool(l->e, true);
  return emit_is_writer(l, op, lowered_layout(l, printed));
}

static void print_operand(Lowering *l, Op op, int operand) {
  Emitter *e = l->e;
  const Layout *layout = lowered_layout(l, operand_type(op, operand));
  Values registers = lowered(l, op_operand(op, operand));
  Block join = emit_if(e, emit_is_printer(l, op, operand_type(op, operand)), (Values){0});
  Value format = emit_string(l, line_format(l->arena, op, operand));
  Value buffer = NO_VALUE;
  for (int reg = 0; reg < registers.count; reg++) {
    Values arguments = emit_grid_place(e);
    for (int dim = 0; dim < layout->rank; dim++)
      PUSH(l->arena, arguments, emit_coordinate(e, layout, reg, dim));
    PUSH(l->arena, arguments, promoted(e, op, operand, registers.at[reg]));
    emit_printf(e, format, arguments, &buffer);
  }
  emit_end_if(e, join, (Values){0});
}

static void print_prefix_alone(Lowering *l, Op op) {
  Emitter *e = l->e;
  Text format = {.arena = l->arena};
  text_format(&format, "pid (%%u, %%u, %%u)");
  append_prefix(&format, op);
  text_format(&format, "\n");
  Block join = emit_if(e, emit_is_printer(l, op, e->i1), (Values){0});
  emit_printf(e, emit_string(l, format.at), emit_grid_place(e), &(Value){NULL});
  emit_end_if(e, join, (Values){0});
}

void lower_print(Lowering *l, Op op) {
  if (operand_count(op) == 0) print_prefix_alone(l, op);
  for (int i = 0; i < operand_count(op); i++) print_operand(l, op, i);
}

// Assertions

// All of a function's assertions fail in one block, which takes the message, the file and the line.
// A call apiece would be most of the code of a kernel that checks each index.
static Block failure_block(Lowering *l, Op assertion) {
  Op function = enclosing_op(assertion, OP_TT_FUNC);
  // Partitions have register budgets of their own, so they share no code.
  Op owner = exists(enclosing_op(assertion, OP_TTG_WARP_SPECIALIZE)) ? assertion : function;
  Block failure = {map_get(&l->failures, owner.ptr)};
  if (exists(failure)) return failure;
  Emitter *e = l->e;
  Block here = e->b.block;
  failure = emit_block(e, TYPES(e->generic_pointer, e->generic_pointer, e->i32));
  map_put(&l->failures, owner.ptr, failure.ptr);

  emit_continue_in(e, failure);
  Value name = emit_string(l, tt_func_sym_name(function)), character_size = emit_int(e, e->i64, 1);
  emit_call(
      e, "__assertfail", (Types){0},
      values_concat(l->arena, block_arguments(l->arena, failure), VALUES(name, character_size)));
  emit(e, (Instruction){LLVM_UNREACHABLE});
  emit_continue_in(e, here);
  return failure;
}

void lower_assert(Lowering *l, Op op) {
  Emitter *e = l->e;
  Values registers = lowered(l, tt_assert_condition(op));
  Value holds = emit_bool(e, true);
  FOR_EACH (element, registers) holds = emit_and(e, holds, *element);

  SourceLine line = {"unknown"};
  loc_source_line(op_loc(op), &line);
  Values report = VALUES(emit_string(l, tt_assert_message(op)), emit_string(l, line.file),
                         emit_i32(e, line.line));
  Block rest = emit_block(e, (Types){0});
  emit_branch(e, holds, rest, (Values){0}, failure_block(l, op), report);
  emit_continue_in(e, rest);
}
