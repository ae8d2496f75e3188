// The state of a running program, and what an instruction's semantics see of it. A program is a
// cluster of one or more blocks of warps.
//
// A register is a row with a 64-bit slot for each lane. Bits above a value's width are arbitrary:
// whoever reads a value cuts it to its type.
#pragma once

#include "exec/launch/programs.h"
#include "exec/sim/module.h"
#include "exec/sim/shadow.h"
#include "utils/bits.h"

enum { LANES = 32, MAX_WARPS = 32, BARRIER_COUNT = 16 };

typedef uint64_t Row[LANES];
typedef uint32_t LaneMask;

#define ALL_LANES UINT32_MAX
#define FOR_LANES(lane, mask)                                                                      \
  for (LaneMask lane##_left = (mask), lane = 0;                                                    \
       lane##_left && ((lane = (LaneMask)__builtin_ctz(lane##_left)), true);                       \
       lane##_left &= lane##_left - 1)

// Registers and local memory start with every bit set: NaN as a float, and never a valid address.
enum { POISON_BYTE = 0xFF };
#define POISON UINT64_MAX

// A lane's next instruction, less CALL_LEVEL for each call that it is in. The lowest runs first.
typedef int64_t Position;
#define CALL_LEVEL ((Position)1 << 32)
static inline int instruction_at(Position position) { return (int)(position & (CALL_LEVEL - 1)); }

// Shared or tensor memory that an asynchronous operation holds until it is waited for.
typedef struct {
  uint32_t offset, size; // in the shadow
  uint32_t ticket;
  uint32_t lane, group;
} Hold;

// The operations of one kind that a warp has in flight. Each lane commits them in groups.
typedef struct {
  VEC(Hold) holds;
  uint32_t committed[LANES];
  const Instruction *latest; // of those that made a hold
} Queue;

typedef enum {
  QUEUE_COPIES,
  QUEUE_BULK_STORES,
  QUEUE_MULTIPLIES,
  QUEUE_TENSOR_LOADS,
  QUEUE_TENSOR_STORES,
  QUEUE_COUNT,
} QueueKind;

// The wgmma that last took a register.
typedef struct {
  uint32_t group; // counting from 1; 0 if there was none
  int instruction;
  bool is_result; // rather than only read
} Claim;

typedef struct Block Block;
typedef struct Races Races;
typedef struct Sightings Sightings;

typedef struct {
  int index; // in the program
  Block *block;
  Row *rows;
  uint8_t *local; // each lane's in turn
  Position positions[LANES];
  LaneMask live;            // not exited
  LaneMask gathering;       // before an instruction that needs more lanes
  LaneMask at_barrier;      // just past a barrier that has not opened
  LaneMask at_warp_barrier; // likewise; each waits for its `partners`
  LaneMask sleeping;        // before a wait that cannot end until some barrier changes
  LaneMask yielded;         // have had their turn
  LaneMask partners[LANES];
  LaneMask carry;
  int barrier, barrier_threads; // that `at_barrier` lanes wait at, and for
  bool is_stopped;              // by a fault that another warp may yet explain
  Queue queues[QUEUE_COUNT];
  Claim *claims;                // by row, in a module with wgmma
  uint32_t finished_multiplies; // groups
  bool has_fenced_registers;
  LaneMask issuers;               // of the tcgen05 multiplies and copies that no commit has covered
  int borrowed_registers;         // for each thread, beyond those of the launch
  uint64_t cluster_phase;         // that its last arrival was in, plus one
  const Instruction *failed_wait; // since the last event that it may be waiting for
} Warp;

typedef struct {
  int expected; // threads; 0 for all that have not exited
  int arrived;
  uint32_t waiting; // a bit for each warp
  int votes, voters;
  Clock clock;
} Barrier;

enum { TENSOR_LANES = 128, TENSOR_COLUMNS = 512, TENSOR_CELLS = TENSOR_LANES * TENSOR_COLUMNS };
enum { COLUMN_GRANULE = 32 };

// Which columns of its tensor memory a block has, by granule.
typedef struct {
  const Instruction *allocated_by[TENSOR_COLUMNS / COLUMN_GRANULE]; // null if free
  uint32_t last_size;
  bool has_given_up_permit;
} Columns;

struct Block {
  int rank; // in its cluster
  Warp *warps;
  Barrier barriers[BARRIER_COUNT];
  int spare_registers; // that warps have given up, for one thread of each
  Columns columns;
};

// A barrier that is used over and over: an mbarrier, or the cluster's.
typedef struct {
  uint64_t completed; // phases
  Clock arrivals, released;
} Phases;

typedef struct {
  uint32_t offset; // in the program's shared memory
  int64_t expected, pending, pending_bytes;
  Phases phases;
  int last_load; // for sightings.c
} Mbarrier;

// A bulk copy into shared memory that nobody has waited for.
typedef struct {
  uint32_t offset, size;
  int warp;
  uint32_t mbarrier; // its offset
  uint64_t phase;
} BulkLoad;

// What all programs of a launch share. Read-only while they run.
typedef struct {
  const SimModule *module;
  const Function *entry;
  const Launch *launch;
  int block_count, warp_count; // in a program, and in a block
  int shape[3];                // of a block's threads
  uint32_t shared_bytes;       // of a block, static and dynamic
  uint64_t *addresses;         // by variable
  uint8_t *parameters, *constants;
} Grid;

typedef struct {
  const Grid *grid;
  Worker *worker;
  Arena *arena;
  Block *blocks;
  Warp *warps;             // each block's in turn
  uint8_t *shared;         // likewise
  uint32_t *tensor_memory; // likewise, lane after lane; null in a module that has no use for it
  Clocks *clocks;
  Shadow *shadow; // watches shared memory by the byte, and then tensor memory by the cell
  Races *races;
  Sightings *sightings;
  Phases cluster_barrier;
  VEC(Mbarrier) mbarriers;
  VEC(BulkLoad) bulk_loads;
  VEC(uint64_t) unacquired_maps; // addresses of tensor maps that need a fence before use
  uint64_t touches;              // numbers each Touch
  uint64_t steps, end_of_turn;
  Step *step;
} Program;

struct Step {
  Program *program;
  Warp *warp;
  const Instruction *instruction;
  const Modifiers *modifiers;
  LaneMask lanes; // that execute it; never empty
  const uint64_t *in[MAX_SOURCES], *last_in;
  uint64_t *out[MAX_RESULTS]; // may be the same rows as `in`
  Row scratch[MAX_SOURCES];   // for sources that are not plain registers
};

static inline const SimModule *module_of(const Step *step) { return step->program->grid->module; }
static inline Fault *fault_of(const Step *step) { return &step->program->worker->fault; }
static inline int warp_total(const Grid *grid) { return grid->block_count * grid->warp_count; }
static inline uint32_t shared_total(const Grid *grid) {
  return (uint32_t)grid->block_count * grid->shared_bytes;
}
static inline int warp_in_block(const Warp *warp) { return (int)(warp - warp->block->warps); }
static inline int thread_of(const Step *step, unsigned lane) {
  return warp_in_block(step->warp) * LANES + (int)lane;
}
static inline bool has_flag(const Modifiers *modifiers, unsigned flag) {
  return (modifiers->flags & flag) != 0;
}
// Of a form with FORM_MEMBER_MASK.
static inline LaneMask member_mask(const Step *step, unsigned lane) {
  return (LaneMask)step->last_in[lane];
}
static inline bool has_lane(LaneMask mask, unsigned lane) { return mask >> lane & 1; }

// The value of `type` in the low bits of `bits`, widened to 64 by its sign or by zeros.
static inline uint64_t extend(const PtxType *type, uint64_t bits) {
  int spare = 64 - type->bits;
  return type->kind == KIND_SIGNED ? (uint64_t)((int64_t)(bits << spare) >> spare)
                                   : bits << spare >> spare;
}

static inline void write_lanes(Step *step, int result, const uint64_t *values) {
  if (step->lanes == ALL_LANES) memcpy(step->out[result], values, sizeof(Row));
  else
    FOR_LANES (lane, step->lanes) step->out[result][lane] = values[lane];
}

// One lane's sources, as far as the instruction has them.
typedef struct {
  const Modifiers *modifiers;
  const PtxType *type; // the first
  uint64_t a, b, c, d;
} Inputs;

// Computes every lane, active or not, since that loop vectorizes.
static inline __attribute__((always_inline)) void
compute_row(const Step *step, uint64_t (*compute)(Inputs), uint64_t *restrict row) {
  const Modifiers *modifiers = step->modifiers;
  const uint64_t *a = step->in[0], *b = step->in[1], *c = step->in[2], *d = step->in[3];
  for (int i = 0; i < LANES; i++)
    row[i] = compute((Inputs){modifiers, modifiers->types, a[i], b[i], c[i], d[i]});
}

// `LANEWISE(add) { return x.a + x.b; }` defines add(x) for one lane, and run_add(step) for a form.
// It must accept any bits, since inactive lanes may hold anything.
#define LANEWISE(name)                                                                             \
  static inline uint64_t name(Inputs x);                                                           \
  static bool run_##name(Step *step) {                                                             \
    Row row;                                                                                       \
    compute_row(step, name, row);                                                                  \
    write_lanes(step, 0, row);                                                                     \
    return true;                                                                                   \
  }                                                                                                \
  static inline uint64_t name(Inputs x)

// The semantics of hints, and of fences: memory here is sequentially consistent.
bool sim_do_nothing(Step *step);

// warp.c: runs lanes until all wait or the warp has had its turn. False after a fault.
bool sim_run_warp(Program *program, Warp *warp);

// warp.c: says that the step's lanes may be spinning, so that other threads and programs get to
// run. False if one of those programs failed.
bool sim_poll(Step *step);

static inline LaneMask ready_lanes(const Warp *warp) {
  return warp->live &
         ~(warp->gathering | warp->sleeping | warp->at_barrier | warp->at_warp_barrier);
}

// program.c: the Executor's two halves, for a Grid.
void *sim_create_program(void *grid, Worker *worker, Arena *arena);
bool sim_run_program(void *state, Worker *worker);

// barrier.c
bool sim_exit_lanes(Step *step); // and opens the barriers that waited only for them
bool sim_report_deadlock(Program *program);

// warp.c: keeps the step's lanes before its instruction, which must have FORM_JUMPS, until the next
// sim_wake().
void sim_sleep(Step *step);
void sim_wake(Program *program);

// cluster.c
void sim_check_cluster_barrier(Program *program); // opens it if no live warp is missing

// warpgroup.c: checks the step's use of registers that a wgmma in flight may own.
bool sim_check_claims(Step *step);

// tensor_memory.c: false after a fault, if a block has ended with columns that it did not free.
bool sim_check_columns_freed(Program *program);

// special.c
void sim_read_special(const Step *step, int index, uint64_t *row);
