// What is known about the integers and pointers of a module, so that memory accesses can be wide.
// analysis/facts.h says what a fact means.
#pragma once

#include "analysis/facts.h"
#include "gpu/layout.h"
#include "utils/map.h"

typedef struct Alignments Alignments;

// Follows scf, cf and calls, and trusts tt.divisibility, tt.contiguity and tt.constancy hints. The
// result lives in the arena. It knows nothing about values made later, and once ops are erased it
// must not be asked about new ones, which may reuse their addresses.
Alignments *analyze_alignments(Arena *arena, Op module);
// What would hold if each scalar in `limits` lay between zero and the int64_t that it maps to.
Alignments *analyze_alignments_supposing(Arena *arena, Op module, const Map *limits);

Facts value_facts(const Alignments *alignments, Value value);

// Each cuts `dim` into equal groups and gives their length, a power of two; 1 for a scalar.
// In a contiguous group each element is one more than the last, or points to the next pointee.
int value_contiguity(const Alignments *alignments, Value value, int dim);
int value_constancy(const Alignments *alignments, Value value, int dim);
// A power of two that divides the first element of each contiguous group; bytes for a pointer.
int64_t value_divisibility(const Alignments *alignments, Value value, int dim);
// The bits of the row-major element index that the value does not depend on.
uint32_t value_constant_bits(const Alignments *alignments, Value value);

// One instruction may cover `elements` neighbours along `dim`, from any multiple of that count:
// they are adjacent in memory, aligned, at most 16 bytes, and masked alike.
typedef struct AccessWidth {
  int dim, elements;
} AccessWidth;

// Whether `op` is a load, store, atomic or asynchronous copy through a tensor of pointers.
bool is_tensor_access(Op op);
// These take such an op, or one through a single pointer.
Value access_mask(Op op); // Null if it has none.
// In the op's present layout: one thread holds all those elements, though in any of its registers.
AccessWidth access_width(const Alignments *alignments, Op op);
AccessWidth access_width_in(const Alignments *alignments, Op op, const Layout *layout);
// As much of that as an asynchronous copy's `contiguity` can state.
int copy_contiguity(Type pointers, AccessWidth width);
// In the best layout. `dim` is where most addresses are adjacent, even if `elements` is 1.
AccessWidth widest_access(const Alignments *alignments, Op op);
