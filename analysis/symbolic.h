// Integers and pointers as polynomials. In
//
//   scf.for %row = %first to %rows step %one { ... %x + %row * %stride + tt.make_range(0, 4) ... }
//
// the f32 pointers are  x + 4 first stride + 4 TRIP stride + 4 BIT0 + 8 BIT1.
//
// A polynomial gives its value modulo 2^32 elements, since offsets of 32 bits wrap.
#pragma once

#include "analysis/polynomial.h"
#include "ir/ir.h"

typedef enum UnknownKind {
  INDEX_BIT,  // A bit of the element's row-major index.
  SCALAR,     // `value`, which is not looked into.
  ELEMENT,    // Some element of the tensor `value`.
  TRIP,       // The iterations of `loop` that came before this one.
  FINAL_TRIP, // The most that TRIP can be, for an scf.for.
} UnknownKind;

typedef struct Unknown {
  UnknownKind kind;
  int bit;
  Value value;
  Op loop;
} Unknown;

typedef struct Symbolic Symbolic;

// Works out values as they are asked for, and keeps them in the arena.
Symbolic *symbolic_new(Arena *arena);

// Of integers, or of pointers in bytes. It is never too large.
Polynomial symbolic_value(Symbolic *symbolic, Value value);
// Whether the value is its polynomial, and not only modulo 2^32.
bool symbolic_is_exact(Symbolic *symbolic, Value value);
#define NEVER_WRAPS INT64_MAX
// The bytes modulo which the polynomial of some pointers is right.
int64_t symbolic_period(Symbolic *symbolic, Value pointers);
// What a tt.broadcast or a tt.trans makes of a tensor.
Polynomial symbolic_rearranged(Symbolic *symbolic, Polynomial operand, Op op);
Unknown symbolic_unknown(const Symbolic *symbolic, int number);
// A constant, or the unknown FINAL_TRIP. The loop is an scf.for.
Polynomial symbolic_final_trip(Symbolic *symbolic, Op loop);
