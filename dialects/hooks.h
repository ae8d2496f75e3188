// The C functions that MLIR calls through the dialects' classes: constraints and derived types that
// the TableGen files name, verifiers, folders and canonicalizations.
#pragma once

#include <mlir-c/IR.h>
#include <mlir-c/Rewrite.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Each is true of such a scalar, and of a tensor of them. Block pointers are not data.
bool type_holds_integers(MlirType type);
bool type_holds_booleans(MlirType type);
bool type_holds_floats(MlirType type);
bool type_holds_pointers(MlirType type);
bool type_holds_data(MlirType type);
bool type_is_block_pointer(MlirType type);

// i1 in the shape and layout of `type`.
MlirType mask_type(MlirType type);
// What a load from a pointer, a tensor of pointers or a block pointer gives.
MlirType loaded_type(MlirType address);
// A pointer to one element of a block pointer's block.
MlirType block_base_type(MlirType block_pointer);
MlirType unsplat_type(MlirType tensor);

// These report what is wrong. verify_op runs after the op's TableGen constraints have passed, and
// before the ops in its regions are verified.
bool verify_op(MlirOperation op);
// Of a buffer's type as it is parsed, which may be an alias that nothing uses.
bool verify_memdesc(MlirType memdesc, MlirLocation loc);
// `callee` is null if the symbol is not defined.
bool verify_call(MlirOperation call, MlirOperation callee);
// A discardable attribute whose name starts with "tt." or "ttg.", on an op of any dialect.
bool verify_attribute(MlirOperation op, const char *name, MlirAttribute value);

// At most one is set. The op's own result means that it was changed in place.
typedef struct Folded {
  MlirValue value;
  MlirAttribute constant;
} Folded;
// Folds an op of one result. `constants` has an entry for each operand, null if it is not constant.
Folded fold_op(MlirOperation op, const MlirAttribute *constants);
// Takes an op of any dialect, and returns whether it changed anything.
bool canonicalize_op(MlirRewriterBase rewriter, MlirOperation op);

// The op's declared effects, in the four words that MLIR has. `on` is null or a result of the op.
typedef enum PlainEffect { PLAIN_READ, PLAIN_WRITE, PLAIN_ALLOCATE, PLAIN_FREE } PlainEffect;
typedef void EffectSink(void *state, PlainEffect effect, bool in_shared_memory, MlirValue on);
void report_effects(MlirOperation op, EffectSink *sink, void *state);

bool function_may_be_inlined(MlirOperation function);

#ifdef __cplusplus
}
#endif
