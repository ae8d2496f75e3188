// The base pointers from which a pointer, a tensor of them or a descriptor may be derived.
#pragma once

#include "ir/ir.h"

typedef struct Roots {
  Values bases;    // Parameters of kernels, and allocations of global scratch.
  bool is_unknown; // It may be any pointer at all: one that was loaded, say.
} Roots;

typedef struct PointerRoots PointerRoots;

// Follows control flow, calls, selects, casts to integers and back, and tensor maps. The result
// lives in the arena; to it, a pointer that is made later is unknown.
PointerRoots *analyze_roots(Arena *arena, Op module);

// A value that is no address, and is not computed from one, has no bases and is not unknown.
Roots roots_of(const PointerRoots *roots, Value value);

static inline bool has_roots(Roots roots) { return roots.is_unknown || roots.bases.count; }
// Whether the two may go through the same base pointer.
bool roots_may_meet(Roots a, Roots b);
