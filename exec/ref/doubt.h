// Doubts: what the IR leaves open about an element. While a run is tracked, a tensor with any such
// element has a second tensor beside it, with a doubt for each word. Copies take doubts along, and
// the functions here work out the rest.
#pragma once

#include "exec/ref/memory.h"
#include "exec/ref/tracking.h"

#include <float.h>
#include <math.h>

// The low half is a float, the radius: how far from the element a right value may lie. Infinity
// means that it is undefined. The high half holds flags. Zero is an exact element.
typedef uint64_t Doubt;

#define DOUBT_INEXACT (1ULL << 32)   // even at radius 0, a zero may have either sign
#define DOUBT_FUSIBLE (1ULL << 33)   // a product, which a sum may take before it is rounded
#define DOUBT_UNORDERED (1ULL << 34) // its place in the tensor is open
#define DOUBT_UNDEFINED (DOUBT_INEXACT | 0x7F800000ULL)

// Rounds up. A radius of NaN is undefined.
static inline Doubt doubt_within(double radius) {
  if (!(radius < FLT_MAX)) return DOUBT_UNDEFINED;
  float narrow = (float)radius;
  return DOUBT_INEXACT | (f32_to_bits(narrow) + (narrow < radius));
}

static inline double doubt_radius(Doubt doubt) { return f32_from_bits((uint32_t)doubt); }

static inline Doubt doubt_of_either(Doubt a, Doubt b) {
  return ((a | b) & ~(Doubt)UINT32_MAX) | MAX((uint32_t)a, (uint32_t)b);
}

// For a user to whom the element's place matters.
static inline double radius_in_place(Doubt doubt) {
  return doubt & DOUBT_UNORDERED ? INFINITY : doubt_radius(doubt);
}

// A single element stands for any number. The tensor may be NULL.
static inline Doubt doubt_at(const Tensor *tensor, int64_t i) {
  return tensor && tensor->doubts ? tensor->doubts->at[tensor->count > 1 ? i : 0] : 0;
}

static inline uint64_t word_at(const Tensor *tensor, int64_t i) {
  return tensor->at[tensor->count > 1 ? i : 0];
}

// For a tensor that nothing else refers to yet.
static inline void set_doubt(Interpreter *in, Tensor *tensor, int64_t i, Doubt doubt) {
  if (doubt && !tensor->doubts) tensor->doubts = filled_tensor(in, tensor->count, 0);
  if (tensor->doubts) tensor->doubts->at[i] = doubt;
}

// One worker's part in a tracked run.
struct Tracker {
  Tracking *tracking;
  const Step *step;  // the innermost that is running
  int reassociating; // how many reductions and scans that step is in
  bool diverged;     // the program took a branch that another run may not take
  uint64_t interval; // names the stretch between two barriers of one program
  uint64_t program;  // names the program
};

// Steps (doubt.c)

// Makes a decoded step track doubts as it runs.
void ref_track_step(Step *step);
// Control flow has read `condition`.
void ref_track_branch(Interpreter *in, const Tensor *condition);
// Takes `doubts`, and gives them to a result that has been computed.
void ref_set_doubts(Interpreter *in, const Step *step, int index, Tensor *doubts);

// Arithmetic (doubt_arithmetic.c). Each is called once the step has its results.

bool ref_track_elementwise(Interpreter *in, const Step *step);
// Of a float type: the gap between 1 and the next number, and the largest finite number.
double ref_epsilon(DataType type);
double ref_largest(DataType type);
double ref_least_normal(DataType type);
// `count` doubles, held in a tensor that the caller releases.
Tensor *ref_numbers_of(Interpreter *in, const Tensor *tensor, DataType type, int64_t count);
// Adds what the op leaves open about one of its results (doubt_origins.c).
void ref_add_own_doubts(Interpreter *in, const Step *step, int index, Tensor *doubts);
// Of a reduction or a scan, whose combiner may not do in every order (doubt_order.c).
bool ref_track_order(Interpreter *in, const Step *step);

// Memory (doubt_memory.c)

void ref_track_program_start(Interpreter *in);
void ref_track_program_end(Interpreter *in);
void ref_track_barrier(Interpreter *in);
void ref_track_divergence(Interpreter *in);
void ref_track_load(Interpreter *in, const Transfer *transfer, const Tensor *other, Tensor *result);
// Before the store.
void ref_track_store(Interpreter *in, const Transfer *transfer, const Tensor *values);
// After the update.
void ref_track_update(Interpreter *in, const Transfer *transfer, Update update,
                      const Tensor *values, const Tensor *expected, Tensor *olds);
