// PTX after decoding: one array of instructions, whose operands are register rows and constants.
//
// Functions cannot recurse, so each has fixed rows of the register file and a fixed part of local
// memory, which also holds its parameters. A call then needs no stack.
#pragma once

#include "exec/sim/forms.h"
#include "exec/sim/sim.h"

typedef struct {
  const char *name;
  int sm;
  int ptx;          // the first version that knows it
  int shared_bytes; // the most that a program can have
} Gpu;

const Gpu *ptx_gpu(Name name); // static; null if unknown

typedef enum {
  OPERAND_REGISTER, // row `index`
  OPERAND_NEGATED,  // the opposite of the predicate in row `index`
  OPERAND_INDIRECT, // row `index` plus `value`, cut to `bits`
  OPERAND_CONSTANT, // `value`
  OPERAND_VARIABLE, // the address of variable `index`, plus `value`
  OPERAND_SPECIAL,  // special register `index`
} OperandKind;

// What a video instruction takes of a register: `-r.h10` is halves 1 and 0, negated.
typedef struct {
  uint8_t bits, count; // of a part, and of parts; 0 without a selector
  uint8_t parts[4];    // the last written comes first
  bool is_negative;
} Selector;

typedef struct {
  OperandKind kind;
  int bits;
  int index;
  uint64_t value;
  Selector selector;
} Operand;

// Row 0 takes the results that nobody wants.
enum { SINK_ROW = 0, MAX_RESULTS = 128, MAX_SOURCES = 130 };

typedef struct {
  int line, column;
} TextPlace;

// From .loc; the line is 0 if there was none.
typedef struct {
  int file, line, column;
} SourcePlace;

typedef VEC(int) Indices;

typedef struct {
  int callee;
  Indices results, arguments; // variables
} Call;

typedef struct {
  const Reading *reading;
  const Operand *results, *sources; // with vectors flattened
  int result_count, source_count;
  int guard; // a predicate's row; SINK_ROW if there is none
  bool guard_negated;
  Space space;    // the mnemonic's, except that a function's parameters are local
  int function;   // the one that it is in
  int target;     // of a branch
  int table_size; // of the jump table that follows it
  const Call *call;
  TextPlace place;
  SourcePlace source;
} Instruction;

// A variable's address within another's initial value.
typedef struct {
  uint64_t offset;
  int bytes;
  int variable;
  uint64_t addend;
} Relocation;

typedef struct {
  const char *name;
  Space space;
  uint64_t address; // within its space; a launch places the global ones
  uint64_t size, alignment;
  PtxType type;
  bool is_dynamic; // .extern .shared
  bool is_used;
  const uint8_t *initial; // the first `initial_size` bytes; the rest are zero
  uint64_t initial_size;
  VEC(Relocation) relocations;
} Variable;

typedef struct Function Function;
typedef bool LibraryCall(Step *step, const Call *call, int lane);

struct Function {
  SimKernel kernel; // first, so that a kernel leads to its function
  bool is_entry, is_defined;
  LibraryCall *library;        // what stands in for a missing body
  Indices results, parameters; // variables
  uint64_t parameter_bytes;    // of an entry
  int start;
  int return_row; // holds the index of each lane's call
  int required_shape[3];
  int cluster_size;  // 0 without .reqnctapercluster
  int max_threads;   // 0 without .maxntid
  int max_registers; // 0 without .maxnreg
};

typedef struct {
  int number;
  const char *path;
} SourceFile;

struct SimModule {
  Arena arena;
  const char *name;
  const Gpu *gpu;
  int version; // 87 is PTX 8.7
  VEC(Instruction) code;
  VEC(Function) functions;
  VEC(Variable) variables;
  VEC(SourceFile) files;
  int row_count;
  uint64_t shared_bytes; // static; dynamic shared memory starts here
  uint64_t local_bytes, const_bytes;
  unsigned traits; // of all its forms together
};

// Generic addresses reach the other spaces through windows below all global memory.
enum { WINDOW_BITS = 36 };
static inline uint64_t window_of(Space space) {
  return space == SPACE_GLOBAL ? 0 : (uint64_t)space << WINDOW_BITS;
}

// Gives a fault the instruction's places in the PTX and in the kernel's source.
void ptx_place_fault(const SimModule *module, const Instruction *instruction, Fault *fault);

// "FILE:LINE", in the kernel's source if that is known.
typedef struct {
  char at[FAULT_TEXT_BYTES / 4];
} PlaceText;
PlaceText ptx_place_text(const SimModule *module, const Instruction *instruction);

// The index of a special register such as "%tid.x", and what it needs; -1 if there is none.
int ptx_special_register(Name name, Since *since);

// What runs the external function `name`, if it fits the declaration; else null.
LibraryCall *ptx_library_function(const SimModule *module, const Function *declaration);
