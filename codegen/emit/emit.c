// The emitter's core: value numbering, constants, calls and control flow.
#include "codegen/emit/emit.h"

#include "codegen/emit/ptx.h"
#include "dialects/ttg/module.h"
#include "utils/bits.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

// Code is emitted in dominance order, so a value is in reach while its scope is open.
typedef struct Scope {
  struct Scope *outer;
  bool closed;
} Scope;

typedef struct Numbered {
  Opcode opcode;
  Op op;
  const Scope *scope;
} Numbered;

static Map functions_of(Arena *arena, Op module) {
  Map functions = {.arena = arena};
  FOR_OPS (op, op_body(module, 0))
    if (!strcmp(op_name(op), "llvm.func")) map_put(&functions, op_attr(op, "sym_name").ptr, op.ptr);
  return functions;
}

Emitter emitter_create(Arena *arena, Op module, const Target *target) {
  Context context = op_context(module);
  return (Emitter){.b = builder_at_end(arena, op_body(module, 0), op_loc(module)),
                   .target = target,
                   .module = module,
                   .functions = functions_of(arena, module),
                   .rare_blocks.arena = arena,
                   .cluster_blocks = module_num_ctas(module),
                   .plan = plan_block(module, target),
                   .threads = default_threads(module),
                   .i1 = int_type(context, 1),
                   .i8 = int_type(context, 8),
                   .i16 = int_type(context, 16),
                   .i32 = int_type(context, 32),
                   .i64 = int_type(context, 64),
                   .f16 = scalar_type(context, SCALAR_F16),
                   .bf16 = scalar_type(context, SCALAR_BF16),
                   .f32 = scalar_type(context, SCALAR_F32),
                   .f64 = scalar_type(context, SCALAR_F64),
                   .generic_pointer = mlirLLVMPointerTypeGet(context, GENERIC_SPACE),
                   .global_pointer = mlirLLVMPointerTypeGet(context, GLOBAL_SPACE),
                   .shared_pointer = mlirLLVMPointerTypeGet(context, SHARED_SPACE)};
}

void emit_enter_function(Emitter *e, Block entry) {
  e->entry = e->b.block = entry;
  e->warp_id = NO_VALUE;
  e->numbered = e->constants = e->call_rows = (Map){.arena = e->b.arena};
  e->scope = NEW(e->b.arena, Scope, 1);
}

void emit_scope_begin(Emitter *e) {
  Scope *inner = NEW(e->b.arena, Scope, 1);
  inner->outer = e->scope;
  e->scope = inner;
}

void emit_scope_end(Emitter *e) {
  e->scope->closed = true;
  e->scope = e->scope->outer;
}

static const char *name_of(Opcode opcode) { return instruction_rows[opcode].text; }

Op build_instruction(Builder *b, Instruction in) {
  return build_op(b, (OpSpec){name_of(in.opcode), in.results, in.operands, in.attrs, in.successors,
                              in.regions});
}

static const void *key_of(const Instruction *spec) {
  uint64_t hash = spec->opcode;
  FOR_EACH (type, spec->results) hash = hash_combine(hash, (uintptr_t)type->ptr);
  FOR_EACH (operand, spec->operands) hash = hash_combine(hash, (uintptr_t)operand->ptr);
  FOR_EACH (attr, spec->attrs) hash = hash_combine(hash, (uintptr_t)attr->value.ptr);
  return (const void *)(uintptr_t)(hash | 1); // NOLINT(performance-no-int-to-ptr): only a key
}

static bool matches(const Numbered *known, const Instruction *spec) {
  Op op = known->op;
  if (known->opcode != spec->opcode || operand_count(op) != spec->operands.count ||
      !same(result_type(op, 0), spec->results.at[0]))
    return false;
  for (int i = 0; i < spec->operands.count; i++)
    if (!same(op_operand(op, i), spec->operands.at[i])) return false;
  FOR_EACH (attr, spec->attrs)
    if (exists(attr->value) && !same(op_attr(op, attr->name), attr->value)) return false;
  return true;
}

// A pure op has one result.
static Op emit_op(Emitter *e, Instruction spec, Effects effects) {
  if (effects != PURE || !spec.results.count) return build_instruction(&e->b, spec);
  const void *key = key_of(&spec);
  Numbered *known = map_get(&e->numbered, key);
  if (!known || known->scope->closed || !matches(known, &spec)) {
    known = NEW(e->b.arena, Numbered, 1);
    *known = (Numbered){spec.opcode, build_instruction(&e->b, spec), e->scope};
    map_put(&e->numbered, key, known);
  }
  return known->op;
}

static Values emit_intrinsic(Emitter *e, Instruction instruction);

Values emit(Emitter *e, Instruction instruction) {
  const InstructionRow *row = &instruction_rows[instruction.opcode];
  switch (row->form) {
  case FORM_INTRINSIC: return emit_intrinsic(e, instruction);
  case FORM_PTX: return emit_plain_ptx(e, instruction);
  default: return op_results(e->b.arena, emit_op(e, instruction, row->effects));
  }
}

Value emit_value(Emitter *e, Instruction instruction) { return emit(e, instruction).at[0]; }

Value emit_unary(Emitter *e, Opcode opcode, Value x) {
  return emit_convert(e, opcode, x, type_of(x));
}

Value emit_binary(Emitter *e, Opcode opcode, Value x, Value y) {
  return emit_value(e, (Instruction){opcode, TYPES(type_of(x)), VALUES(x, y)});
}

Value emit_convert(Emitter *e, Opcode opcode, Value x, Type to) {
  return emit_value(e, (Instruction){opcode, TYPES(to), VALUES(x)});
}

Value emit_constant(Emitter *e, Attr value) {
  Value constant = {map_get(&e->constants, value.ptr)};
  if (exists(constant)) return constant;
  Builder top = builder_at_start(e->b.arena, e->entry, e->b.loc);
  Instruction spec = {LLVM_CONSTANT, TYPES(mlirAttributeGetType(value)),
                      .attrs = ATTRS({"value", value})};
  constant = op_result(build_instruction(&top, spec), 0);
  map_put(&e->constants, value.ptr, constant.ptr);
  return constant;
}

Value emit_int(Emitter *e, Type type, int64_t value) {
  return emit_constant(e, attr_int(type, same(type, e->i1) ? value & 1 : value));
}

Value emit_float(Emitter *e, Type type, double value) {
  return emit_constant(e, attr_float(type, value));
}

Value emit_zero(Emitter *e, Type type) {
  if (number_bits(type)) return emit_constant(e, attr_number(type, 0));
  return emit_value(e, (Instruction){LLVM_ZERO, TYPES(type)});
}

Value emit_poison(Emitter *e, Type type) {
  return emit_value(e, (Instruction){LLVM_POISON, TYPES(type)});
}

static bool is_named(Op op, Opcode opcode) { return strcmp(op_name(op), name_of(opcode)) == 0; }

Op emitted_by(Value value, Opcode opcode) {
  Op op = defining_op(value);
  return exists(op) && is_named(op, opcode) ? op : NO_OP;
}

bool emitted_as(const Emitter *e, Op op, Opcode opcode) {
  const InstructionRow *row = &instruction_rows[opcode];
  return row->form == FORM_OP ? is_named(op, opcode) : map_get(&e->call_rows, op.ptr) == row;
}

// MLIR takes every call to have effects.
bool emitted_is_pure(const Emitter *e, Op op) {
  const InstructionRow *row = map_get(&e->call_rows, op.ptr);
  return row ? row->effects == PURE : op_has_no_effects(op);
}

bool emitted_is_copy(const Emitter *e, Op op) {
  return emitted_as(e, op, PTX_CP_ASYNC) || emitted_as(e, op, PTX_CP_ASYNC_COMMIT);
}

Op emitted_last_effect(const Emitter *e, Op op) {
  while (exists(op) && emitted_is_pure(e, op)) op = op_previous(op);
  return op;
}

bool emitted_int(Value value, int64_t *found) {
  Op op = emitted_by(value, LLVM_CONSTANT);
  Attr constant = exists(op) ? op_attr(op, "value") : NO_ATTR;
  *found = attr_int_or(constant, 0);
  return attr_is_int(constant);
}

bool emitted_is(Value value, int64_t expected) {
  int64_t found = 0;
  return emitted_int(value, &found) && found == expected;
}

// Void, the one result, or a struct of them.
static Type returned_type(Context context, Types results) {
  if (results.count == 0) return mlirLLVMVoidTypeGet(context);
  return results.count == 1 ? results.at[0] : struct_type(context, results);
}

// Emits `instruction` as a `call`, with the effects of its own row.
static Values emit_as_call(Emitter *e, Instruction instruction, Opcode call, NamedAttrs attrs) {
  const InstructionRow *row = &instruction_rows[instruction.opcode];
  int count = instruction.results.count;
  Type returned = returned_type(e->b.context, instruction.results);
  Op op = emit_op(
      e, (Instruction){call, count ? TYPES(returned) : (Types){0}, instruction.operands, attrs},
      row->effects);
  map_put(&e->call_rows, op.ptr, (void *)row);
  return count > 1 ? emit_fields(e, op_result(op, 0)) : op_results(e->b.arena, op);
}

// Calls and intrinsics both declare operand bundles, of which we have none.
static Values emit_named_call(Emitter *e, Instruction instruction, Opcode call, NamedAttr callee) {
  Attr segments = attr_i32_array(e->b.context, (int32_t[]){instruction.operands.count, 0}, 2);
  return emit_as_call(e, instruction, call,
                      ATTRS(callee, {"operandSegmentSizes", segments},
                            {"op_bundle_sizes", attr_i32_array(e->b.context, NULL, 0)}));
}

static Values emit_intrinsic(Emitter *e, Instruction instruction) {
  NamedAttr name = {"intrin", attr_string(e->b.context, name_of(instruction.opcode))};
  return emit_named_call(e, instruction, LLVM_CALL_INTRINSIC, name);
}

Values emit_asm(Emitter *e, Instruction instruction, const char *text, const char *constraints) {
  Context context = e->b.context;
  bool is_pure = instruction_rows[instruction.opcode].effects == PURE;
  return emit_as_call(e, instruction, LLVM_INLINE_ASM,
                      ATTRS({"asm_string", attr_string(context, text)},
                            {"constraints", attr_string(context, constraints)},
                            {"has_side_effects", is_pure ? NO_ATTR : attr_unit(context)}));
}

Op emit_declaration(Emitter *e, const char *name, Types results, Types parameters) {
  Attr symbol = attr_string(e->b.context, name);
  Op declared = {map_get(&e->functions, symbol.ptr)};
  if (exists(declared)) return declared;
  Type signature = mlirLLVMFunctionTypeGet(returned_type(e->b.context, results), parameters.count,
                                           parameters.at, false);
  Builder end = builder_at_end(e->b.arena, op_body(e->module, 0), op_loc(e->module));
  NamedAttrs attrs = ATTRS({"sym_name", symbol}, {"function_type", attr_type(signature)});
  declared = build_instruction(&end, (Instruction){LLVM_FUNC, .attrs = attrs, .regions = 1});
  map_put(&e->functions, symbol.ptr, declared.ptr);
  return declared;
}

Values emit_call(Emitter *e, const char *callee, Types results, Values arguments) {
  emit_declaration(e, callee, results, types_of(e->b.arena, arguments));
  return emit_named_call(e, (Instruction){LLVM_CALL, results, arguments}, LLVM_CALL,
                         (NamedAttr){"callee", attr_symbol(e->b.context, callee)});
}

Block emit_block(Emitter *e, Types arguments) {
  return append_block(block_region(e->entry), arguments, e->b.loc);
}

void emit_continue_in(Emitter *e, Block block) {
  e->b.block = block;
  if (e->is_rare) set_add(&e->rare_blocks, block.ptr);
}

void emit_jump(Emitter *e, Block to, Values arguments) {
  emit(e, (Instruction){LLVM_BR, .operands = arguments, .successors = BLOCKS(to)});
}

void emit_branch(Emitter *e, Value condition, Block if_true, Values true_arguments, Block if_false,
                 Values false_arguments) {
  Arena *arena = e->b.arena;
  Values arguments = values_concat(arena, true_arguments, false_arguments);
  const int32_t segments[] = {1, true_arguments.count, false_arguments.count};
  emit(e,
       (Instruction){LLVM_COND_BR, .operands = values_concat(arena, VALUES(condition), arguments),
                     .attrs = ATTRS({"operandSegmentSizes",
                                     attr_i32_array(e->b.context, segments, COUNT_OF(segments))}),
                     .successors = BLOCKS(if_true, if_false)});
}

Block emit_if(Emitter *e, Value condition, Values otherwise) {
  if (emitted_is(condition, 1)) return (Block){NULL};
  Block taken = emit_block(e, (Types){0}), join = emit_block(e, types_of(e->b.arena, otherwise));
  emit_branch(e, condition, taken, (Values){0}, join, otherwise);
  emit_continue_in(e, taken);
  emit_scope_begin(e);
  return join;
}

Values emit_end_if(Emitter *e, Block join, Values taken) {
  if (!exists(join)) return values_concat(e->b.arena, taken, (Values){0});
  emit_jump(e, join, taken);
  emit_scope_end(e);
  emit_continue_in(e, join);
  return block_arguments(e->b.arena, join);
}

// At the module's end, so that searches for a function do not pass thousands of these.
Attr emit_global(Emitter *e, const char *name, size_t size, NamedAttrs more) {
  Context context = e->b.context;
  Builder b = builder_at_end(e->b.arena, op_body(e->module, 0), e->b.loc);
  NamedAttrs attrs = ATTRS({"sym_name", attr_string(context, name)},
                           {"global_type", attr_type(mlirLLVMArrayTypeGet(e->i8, (unsigned)size))},
                           {"linkage", attr_parse(context, "#llvm.linkage<internal>")},
                           {"addr_space", attr_i32(context, GLOBAL_SPACE)});
  FOR_EACH (attr, more) PUSH(b.arena, attrs, *attr);
  build_instruction(&b, (Instruction){LLVM_GLOBAL, .attrs = attrs, .regions = 1});
  return attr_symbol(context, name);
}
