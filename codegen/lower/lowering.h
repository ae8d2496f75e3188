// The state of --convert-to-llvm, and the functions that lower each family of ops.
//
// One walk builds an llvm.func beside each tt.func. A table gives each old value's new ones: a
// scalar has one, and a tensor has one for each register of its layout.
#pragma once

#include "codegen/lower/shared_memory.h"
#include "dialects/ops.h"

typedef struct Lowering {
  Arena *arena;
  Emitter *e;
  const Target *target;
  struct Workers *workers;       // Of the kernel being lowered; null if it has none.
  struct KernelColumns *columns; // Its tensor memory; null if it has none.
  struct Alignments *alignments;
  Map values, layouts, functions;
  Map texts;     // From each string attribute that a message needs to the symbol of its copy.
  Map failures;  // From each function to the block in which its assertions fail.
  Map divergent; // The ops of divergent_ops, found when a print first needs them.
  int tile_map_tables;
  Op last_multiply; // The end of the latest dot.
} Lowering;

// The LLVM type of a scalar or of a tensor's elements: fp8 is i8, and !tt.ptr a global pointer.
Type lowered_type(const Lowering *l, Type type);
// A scalar's is layout_uniform. The lowering owns it.
const Layout *lowered_layout(Lowering *l, Type type);

// Empty for a null value. Do not change the items.
Values lowered(const Lowering *l, Value value);
void set_lowered(Lowering *l, Value value, Values registers);
// A register of a tensor; for a scalar, its value whatever `reg` is.
Value lowered_at(const Lowering *l, Value value, int reg);

// The coordinate along `dim` of the element that this thread has in a register, as an i32.
Value emit_coordinate(Emitter *e, const Layout *layout, int reg, int dim);
// Whether this thread is the one owner of its elements among those that hold copies.
Value emit_is_owner(Emitter *e, const Layout *layout);

// Across blocks and calls a value is carried as a flat list, with small elements packed in words.
Types carried_types(Lowering *l, Types types);
Values carried(Lowering *l, Values values);
void set_carried(Lowering *l, Values values, Values flat);

// What is lowered from here on runs on these threads.
void set_threads(Lowering *l, Threads threads);
// Lowers a region in place, on carried arguments, and returns what it yields, carried too.
Values lower_region(Lowering *l, Region region, Values arguments);

SharedView shared_view(Lowering *l, Value memdesc);

// Gives the threads that hold copies their owner's values. `op` is an atomic whose result is used,
// so scratch_bytes has made room for this.
Values broadcast_from_owners(Lowering *l, Op op, const Layout *layout, Values registers);

// Casts a lowered value between any two scalars as arith's signed casts do, to nearest even.
Value emit_cast(Emitter *e, Value x, Scalar from, Scalar to);

// The families. Lowering cannot fail: what it could not do is refused first, in legality.c.

// Every op of arith and math but constants, and every elementwise op of tt.
bool can_lower_elementwise(Op op);
void lower_elementwise(Lowering *l, Op op);

void lower_load(Lowering *l, Op op);
void lower_prefetch(Lowering *l, Op op);
void lower_store(Lowering *l, Op op);
void lower_atomic(Lowering *l, Op op);
// The copy, its commit and its wait. A token lowers to no values.
void lower_async_copy(Lowering *l, Op op);
void lower_mbarrier(Lowering *l, Op op);
// TMA's loads, stores and reductions, and the wait for stores.
void lower_bulk_copy(Lowering *l, Op op);
// The ops that make one, and global scratch.
void lower_tensor_map(Lowering *l, Op op);
void lower_proxy_fence(Lowering *l, Op op);
void lower_print(Lowering *l, Op op);
void lower_assert(Lowering *l, Op op);

// A kernel takes Triton 3.6's two scratch pointers, global and profile, after its own parameters.
enum { SCRATCH_PARAMETERS = 2 };
bool is_kernel(Op function, bool is_called);
// Declare every function before lowering any, as they may call one another.
void declare_function(Lowering *l, Op function, bool is_called);
void lower_function(Lowering *l, Op function);
void lower_call(Lowering *l, Op op);
// Constants, ranges, splats and the grid's coordinates.
void lower_source(Lowering *l, Op op);
void lower_control_flow(Lowering *l, Op op);
void lower_buffer_op(Lowering *l, Op op);
void lower_movement(Lowering *l, Op op);
void lower_dot(Lowering *l, Op op);
void lower_reduce(Lowering *l, Op op);
void lower_scan(Lowering *l, Op op);
void lower_gather(Lowering *l, Op op);
void lower_histogram(Lowering *l, Op op);

typedef void Family(Lowering *l, Op op);
// Null for an op that cannot be lowered, and for terminators, which lower_region handles.
Family *family_of(Op op);
