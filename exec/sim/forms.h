// The instruction set, as tables of forms. Each file of semantics holds the forms that it runs, and
// forms.c lists the tables: to add a family of instructions, add a file and a line there.
#pragma once

#include "exec/sim/modifiers.h"
#include "utils/vec.h"

typedef struct Step Step;

// Runs one instruction on the step's lanes. False after filling the step's fault.
typedef bool Semantics(Step *step);

enum {
  FORM_JUMPS = 1 << 0,        // may move or hold its lanes, which are already past it when it runs
  FORM_WHOLE_WARP = 1 << 1,   // waits for every lane that has not exited
  FORM_MEMBER_MASK = 1 << 2,  // waits for the lanes that its last operand names
  FORM_COMMUNICATES = 1 << 3, // lets programs depend on one another
  FORM_BEFORE_VOLTA = 1 << 4, // sm_70 lost it in PTX 6.4
  FORM_BRANCHES = 1 << 5,     // does nothing but go to its target
  FORM_SM_90A = 1 << 6,       // no other target has it
  FORM_SPECIFIC = 1 << 7,     // needs a target whose name ends in a letter
  FORM_MOVES = 1 << 8,        // costs nothing once registers are allocated
  FORM_ASYNC_PROXY = 1 << 9,  // reaches shared memory through the asynchronous proxy
  FORM_TENSOR_MEMORY = 1 << 10, // needs sm_100a or another target that has tensor memory
  FORM_UNPROXIED = 1 << 11,     // leaves its bytes of shared memory in need of no proxy fence
  FORM_THREAD_FENCE = 1 << 12,  // is a tcgen05.fence
};

typedef struct {
  // The opcode, then a group for each word after it. `|` separates a group's choices, and a final
  // `?` makes it optional: "add rn|rz? ftz? f32".
  const char *syntax;
  // A code for each operand:
  //   0 1    a value of the first or second type    p  a predicate
  //   w      twice as wide as the first type        u  32 bits
  //   v      as many of the first type as .v says   f  an f32
  //   k      2 or 4 parts of the first type         i  an integer constant
  //   x      as many of 32 bits as .x says          m  a memory address
  //   A B C D  the fragments of a multiply          s  an address in shared memory
  //   h      a cache policy, if .L2::cache_hint     l  a label
  //   q      64 bits                                t  [a tensor map, {coordinates}]
  //   y      16 bits                                g  an address in global memory
  //   Y      two of 16 bits                         n  an address in tensor memory
  //   X      the registers of a tcgen05.ld or st    L  a bit for each lane of tensor memory
  // Before it, `=` marks a result. After it, `+` allows a wider register, `?` makes it optional and
  // `|` allows a predicate as a second result. `i=4,8` allows just those constants.
  // `.1`, `.2` or `.4` allows a video instruction's selector of so many parts, and `-` a minus
  // sign.
  const char *operands;
  Semantics *run;
  Since since;
  unsigned traits;
} Form;

// A row of a table: FORM(syntax, operands, semantics), perhaps with `.since` and `.traits`.
#define FORM(words, codes, ...) {.syntax = (words), .operands = (codes), .run = __VA_ARGS__}

// Operands and groups that many forms share.
#define UNARY "=0 0"
#define BINARY "=0 0 0"
#define TERNARY "=0 0 0 0"
#define ROUNDINGS "rn|rz|rm|rp"
#define BIT_TYPES "b16|b32|b64"
#define UNSIGNED_TYPES "u16|u32|u64"
#define SIGNED_TYPES "s16|s32|s64"
#define INTEGER_TYPES UNSIGNED_TYPES "|" SIGNED_TYPES
#define REGISTER_TYPES BIT_TYPES "|" INTEGER_TYPES "|f32|f64"
#define SHARED_SPACE "shared|shared::cta"
#define CLUSTER_SPACE SHARED_SPACE "|shared::cluster"
#define CTA_GROUPS "cta_group::1|cta_group::2"
#define SCOPES "cta|cluster|gpu|sys"
#define PREFETCH_SIZES "L2::64B|L2::128B|L2::256B"

// Each table ends with an empty form.
extern const Form ptx_async_forms[], ptx_atomic_forms[], ptx_barrier_forms[], ptx_bit_forms[],
    ptx_collective_forms[], ptx_compare_forms[], ptx_control_forms[], ptx_convert_forms[],
    ptx_float_forms[], ptx_integer_forms[], ptx_matrix_forms[], ptx_memory_forms[],
    ptx_move_forms[], ptx_bulk_forms[], ptx_cluster_forms[], ptx_budget_forms[],
    ptx_mbarrier_forms[], ptx_tensor_map_forms[], ptx_video_forms[], ptx_warpgroup_forms[],
    ptx_tensor_memory_forms[], ptx_tensor_access_forms[], ptx_tensor_multiply_forms[];

// One way to read a mnemonic. There may be several, which their operands tell apart.
typedef struct {
  const char *mnemonic;
  const Form *form;
  Modifiers modifiers;
} Reading;

typedef VEC(Reading) Readings;

// Empty for an unknown mnemonic. The readings keep the string.
Readings ptx_read_mnemonic(Arena *arena, const char *mnemonic);

// How many registers each lane gives to operand 'A', 'B', 'C' or 'D' of a multiply, and their type.
int ptx_fragment_registers(const Modifiers *modifiers, char operand, PtxType *type);
