// Emits one thread's code in the llvm dialect. Integer arithmetic folds as it goes, and an op
// without effects is emitted once where an earlier copy is in reach, so callers may ask again
// rather than keep values. What nothing uses is dropped afterwards.
#pragma once

#include "codegen/emit/instructions.h"
#include "dialects/ops.h"
#include "dialects/ttg/threads.h"
#include "gpu/layout.h"
#include "ir/rewrite.h"

enum { WORD_BYTES = 4 };
enum { GENERIC_SPACE = 0, GLOBAL_SPACE = 1, SHARED_SPACE = 3, CLUSTER_SPACE = 7 };

// The latest move of a tensor through shared memory.
typedef struct Rounds {
  Ops later_starts; // The barrier that each round but the first begins with.
  Op last_read;     // Null if several tensors moved together.
} Rounds;

typedef struct Emitter {
  Builder b; // At the end of the current block.
  const Target *target;
  Op module;
  int cluster_blocks;
  BlockPlan plan;
  Threads threads; // That run the code being emitted.
  Type i1, i8, i16, i32, i64, f16, bf16, f32, f64;
  Type generic_pointer, global_pointer, shared_pointer;

  Block entry;
  Value warp_id; // Null until asked for.
  struct Scope *scope;
  Map numbered, constants;
  Map call_rows; // The row of each intrinsic and piece of assembly.
  Map functions; // Each llvm.func, by the attribute of its name.
  bool is_rare;  // Whether the code being emitted seldom runs.
  Map rare_blocks;
  Rounds rounds;
} Emitter;

Emitter emitter_create(Arena *arena, Op module, const Target *target);
// Continues in the entry block of another llvm.func.
void emit_enter_function(Emitter *e, Block entry);

// Any row of instructions.def. ptx.h has more ways to give operands to those of PTX.

typedef struct Instruction {
  Opcode opcode;
  Types results;
  Values operands;
  NamedAttrs attrs;
  Blocks successors;
  int regions;
} Instruction;

Values emit(Emitter *e, Instruction instruction);
// The same for an instruction with one result.
Value emit_value(Emitter *e, Instruction instruction);
// The result has x's type, as in emit_binary(e, LLVM_FADD, x, y).
Value emit_unary(Emitter *e, Opcode opcode, Value x);
Value emit_binary(Emitter *e, Opcode opcode, Value x, Value y);
// As in emit_convert(e, LLVM_SITOFP, x, e->f32).
Value emit_convert(Emitter *e, Opcode opcode, Value x, Type to);
// An op of the llvm dialect somewhere other than at the end of the current block.
Op build_instruction(Builder *b, Instruction instruction);

// The op that defines an emitted value, if it is this op of the llvm dialect; null otherwise.
Op emitted_by(Value value, Opcode opcode);
// Whether an emitted op, of any form, is this instruction.
bool emitted_as(const Emitter *e, Op op, Opcode opcode);
bool emitted_is_pure(const Emitter *e, Op op);
// A cp.async or its commit.
bool emitted_is_copy(const Emitter *e, Op op);
// The nearest op that is not pure, from this one back to the start of its block; null if none.
Op emitted_last_effect(const Emitter *e, Op op);

// Constants

// An integer or float attribute of a type that LLVM has.
Value emit_constant(Emitter *e, Attr value);
Value emit_int(Emitter *e, Type type, int64_t value);
static inline Value emit_i32(Emitter *e, int64_t value) { return emit_int(e, e->i32, value); }
static inline Value emit_bool(Emitter *e, bool value) { return emit_int(e, e->i1, value); }
Value emit_float(Emitter *e, Type type, double value);
Value emit_zero(Emitter *e, Type type);
Value emit_poison(Emitter *e, Type type);
// Whether an emitted value is an integer constant: sign-extended, but 0 or 1 for an i1.
bool emitted_int(Value value, int64_t *found);
bool emitted_is(Value value, int64_t expected);

// Integers, which wrap around

Value emit_add(Emitter *e, Value x, Value y);
Value emit_sub(Emitter *e, Value x, Value y);
Value emit_mul(Emitter *e, Value x, Value y);
Value emit_and(Emitter *e, Value x, Value y);
Value emit_or(Emitter *e, Value x, Value y);
Value emit_xor(Emitter *e, Value x, Value y);
Value emit_not(Emitter *e, Value x);
// Left by a positive count; right, filling with zeros, by a negative one.
Value emit_shift(Emitter *e, Value x, int count);
Value emit_mask(Emitter *e, Value x, uint64_t mask);
// Truncates, extends or does nothing.
Value emit_resize(Emitter *e, Value x, Type to, bool is_signed);

// The values of arith.cmpi's and llvm.icmp's predicate.
typedef enum Comparison {
  IS_EQ,
  IS_NE,
  IS_SLT,
  IS_SLE,
  IS_SGT,
  IS_SGE,
  IS_ULT,
  IS_ULE,
  IS_UGT,
  IS_UGE,
} Comparison;

Value emit_icmp(Emitter *e, Comparison comparison, Value x, Value y);
Value emit_fcmp(Emitter *e, CmpFPredicate predicate, Value x, Value y);
// Whether x & mask == expected.
Value emit_bits_equal(Emitter *e, Value x, uint64_t mask, uint64_t expected);
Value emit_select(Emitter *e, Value condition, Value if_true, Value if_false);
// `index` is a signed integer that counts steps of `stride` bytes.
Value emit_offset(Emitter *e, Value pointer, Value index, int stride);

// Packing. Elements lie from the low bits up; an i1 takes a byte, and a global pointer 64 bits.

// The bits that a scalar, pointer or vector takes when packed.
int packed_bits(Type type);
Type vector_type(Type element, int count);
// Between any two types of one packed size.
Value emit_bitcast(Emitter *e, Value x, Type to);
Value emit_vector(Emitter *e, Values elements);
// Repacks values of one type into values of another. The last is padded with zeros, so unpacking it
// can give extra elements. Packing what was just unpacked costs nothing.
Values emit_repack(Emitter *e, Values values, Type to);

// Byte i of the result is the one that hexadecimal digit i of `selector` names: 0 to 3 are the
// bytes of `low`, and 4 to 7 those of `high`.
Value emit_permute_bytes(Emitter *e, Value low, Value high, uint32_t selector);

Type struct_type(Context context, Types fields);
Value emit_struct(Emitter *e, Values fields);
Values emit_fields(Emitter *e, Value structure);

// Calls. Several results travel as a struct and come back apart.

// Assembly that is written out already, with constraints as LLVM spells them: "=r,r,l".
Values emit_asm(Emitter *e, Instruction instruction, const char *text, const char *constraints);
// The module's llvm.func of that name, which is added without a body if it is not there.
Op emit_declaration(Emitter *e, const char *name, Types results, Types parameters);
// Declares the callee if need be.
Values emit_call(Emitter *e, const char *callee, Types results, Values arguments);
// Bytes in global memory that only this module sees. Gives their symbol.
Attr emit_global(Emitter *e, const char *name, size_t size, NamedAttrs more);

// Control flow

// A new block at the end of the function.
Block emit_block(Emitter *e, Types arguments);
void emit_continue_in(Emitter *e, Block block);
void emit_jump(Emitter *e, Block to, Values arguments);
void emit_branch(Emitter *e, Value condition, Block if_true, Values true_arguments, Block if_false,
                 Values false_arguments);
// Bracket code that does not dominate what follows, so that its values are not reused there.
void emit_scope_begin(Emitter *e);
void emit_scope_end(Emitter *e);

// What is emitted between these two runs only where the condition holds. The results are `taken`
// there and `otherwise` elsewhere.
Block emit_if(Emitter *e, Value condition, Values otherwise);
Values emit_end_if(Emitter *e, Block join, Values taken);

// Threads. Numbers and barriers are those of the region being emitted, whose first thread is 0. In
// a cluster, a block's rank gives the high bits of the thread's and the warp's number.

Value emit_thread_id(Emitter *e);
Value emit_warp_id(Emitter *e);
// The two parts of the thread id.
Value emit_thread_in_block(Emitter *e);
Value emit_block_rank(Emitter *e);
// Whether this warp is one of these, counted from the start of the block.
Value emit_is_among(Emitter *e, int first_warp, int warps);
Value emit_warp_in_block(Emitter *e);
Value emit_is_first_warp(Emitter *e);
// True in one thread of each warp, from Hopper on.
Value emit_is_elected(Emitter *e);
// As emit_if, with a condition that ptxas knows to be uniform.
Block emit_if_among_first_warps(Emitter *e, int warps);
// True in one thread of the first warp, and always the same. All threads must ask together.
Value emit_is_leader(Emitter *e);
// Along axis 0, 1 or 2 of the grid.
Value emit_program_id(Emitter *e, int axis);
Value emit_program_count(Emitter *e, int axis);
// A shared address in the block of this rank, and in every block.
Value emit_peer_address(Emitter *e, Value address, Value rank);
Values emit_shared_copies(Emitter *e, Value address);
// A linear map applied to an i32.
Value emit_linear_map(Emitter *e, const Bases *bases, Value input);
// For the region's threads in the whole cluster, or in this block only. The hardware's barrier of a
// cluster takes every thread, so in a kernel with workers both span one block.
void emit_barrier(Emitter *e);
void emit_block_barrier(Emitter *e);

// Values of one type, from another lane; small ones share a shuffle.
Values emit_shuffle(Emitter *e, Opcode shuffle, Values values, Value lane);
