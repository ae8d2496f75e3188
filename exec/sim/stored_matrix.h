// The matrices in shared memory that wgmma and tcgen05 reach through a descriptor. A matrix is made
// of lines that run along K: the rows of A, or the columns of B.
#pragma once

#include "exec/sim/access.h"
#include "exec/sim/swizzle.h"

typedef struct {
  uint32_t start, leading, stride; // in bytes
  uint32_t span;                   // of the swizzle
  uint32_t skew;                   // how far the swizzle's pattern starts from its natural boundary
  bool transposed;                 // so that a chunk holds several lines' elements for one k
  uint32_t block;                  // the bits of an address that name the block
  int pipeline;                    // that reads it; 0 for a wgmma, which holds it until its wait
} StoredMatrix;

StoredMatrix stored_matrix(uint64_t descriptor, bool transposed); // in the warp's own block

// The same for tcgen05, in the block of that rank. False after a fault.
bool piped_matrix(Step *step, uint64_t descriptor, bool transposed, int rank, StoredMatrix *matrix);

// How a line's `depth` elements fill chunks. They lie side by side, and any padding comes last.
typedef struct {
  const PtxType *type;
  int per_chunk, depth;
} Packing;

// The chunk that starts at element `k` of a line. Null after a fault.
const uint8_t *reach_chunk(Step *step, const StoredMatrix *matrix, Packing packing, int line,
                           int k);

// Element `index` of a chunk, in the low bits.
uint64_t chunk_element(const uint8_t *chunk, int bits, int index);

// Each fills a row-major matrix, which for columns is `width` wide. False after a fault.
bool read_rows(Step *step, const StoredMatrix *matrix, Packing packing, int first, int count,
               double *cells);
bool read_columns(Step *step, const StoredMatrix *matrix, Packing packing, int count, int width,
                  double *cells);
