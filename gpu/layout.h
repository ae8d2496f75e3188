// The layout algebra: which thread holds which element of a tensor.
//
// Every dimension is a power of two, so an element's row-major index is its coordinates' bits side
// by side. A layout is a linear map over GF(2) to that index, given by the image (the "basis") of
// each bit of the register, lane and warp numbers, and of the block's rank in its cluster. A basis
// is one bit of the index, or zero where threads hold copies of the same elements. No register is a
// copy of another.
#pragma once

#include "gpu/target.h"
#include "utils/shape.h"
#include "utils/vec.h"

enum { MAX_BASES = 32, LANE_BITS = 5 };

// A linear map: bit i of the input contributes at[i].
typedef struct Bases {
  int count;
  uint32_t at[MAX_BASES];
} Bases;

void bases_push(Bases *bases, uint32_t basis);
uint32_t bases_apply(const Bases *bases, uint32_t input);
// The position of a basis, or -1.
int bases_find(const Bases *bases, uint32_t basis);
// Every bit that an image can have.
uint32_t bases_mask(const Bases *bases);
// The dimension of the image.
int bases_rank(const Bases *bases);
Bases bases_slice(const Bases *bases, int first, int count);
// The bases that share a bit with the mask, in order.
Bases bases_within(const Bases *bases, uint32_t mask);
// The input bits whose basis shares a bit with `image`: the inverse, for bases of one bit each.
uint32_t bases_invert(const Bases *bases, uint32_t image);
// Some input with this image, for any bases that have one.
uint32_t bases_solve(const Bases *bases, uint32_t image);
// `outer` after `inner`.
Bases bases_compose(const Bases *outer, const Bases *inner);

typedef enum Axis { AXIS_REGISTER, AXIS_LANE, AXIS_WARP, AXIS_BLOCK, AXIS_COUNT } Axis;

typedef struct Layout {
  int rank;
  uint8_t dim_bits[MAX_RANK];
  union {
    Bases axis[AXIS_COUNT];
    struct {
      Bases registers, lanes, warps, blocks;
    };
  };
} Layout;

// The threads that share a tensor: `warps` in each of `blocks`.
typedef struct Team {
  int warps, blocks;
} Team;

static inline int team_threads(Team team) { return team.blocks * team.warps * WARP_SIZE; }

// Building. A layout starts without bases, and is whole once layout_complete has run.

Layout layout_empty(const Shape *shape);
// A scalar, of which every thread has a copy.
Layout layout_uniform(Team team);
// Gives the axis one more bit, for the coordinate 2^bit along `dim`; a copy if that is outside the
// shape or `dim` is negative.
void layout_append(Layout *layout, Axis axis, int dim, int bit);
// Puts the bits of `dim` that no axis has yet into registers.
void layout_complete(Layout *layout, int dim);

// Reading

Shape layout_shape(const Layout *layout);
// Where a dimension's bits lie in an element's index.
int layout_dim_shift(const Layout *layout, int dim);
uint32_t layout_dim_mask(const Layout *layout, int dim);
int layout_coordinate(const Layout *layout, uint32_t element, int dim);
// The dimension that a nonzero basis moves along.
int layout_dim_of(const Layout *layout, uint32_t basis);

static inline int layout_register_count(const Layout *layout) {
  return 1 << layout->registers.count;
}
// Lanes, warps, then blocks: the bases of a thread's number in its team.
Bases layout_threads(const Layout *layout);
// Warps, then blocks: those of a warp's number.
Bases layout_team_warps(const Layout *layout);
uint32_t layout_element(const Layout *layout, int reg, int thread);
// The register in which an element's holders keep it.
int layout_register_of(const Layout *layout, uint32_t element);
// The thread id bits that only make copies. An element's one owner has them all zero.
uint32_t layout_copy_mask(const Layout *layout);
// How many consecutive elements along `dim` a thread holds, in whatever registers.
int layout_run_length(const Layout *layout, int dim);
// Whether every thread holds the same elements under both, in whatever registers.
bool layout_same_threads(const Layout *a, const Layout *b);
// Whether every block does, in whatever threads.
bool layout_same_blocks(const Layout *a, const Layout *b);

// Dividing a tensor among blocks

enum { NO_DIM = -1 };

// A basis of a CGALayout: blocks that differ in this bit of their rank hold parts that lie `step`
// parts apart along `dim`. Along NO_DIM they hold copies.
typedef struct Cut {
  int dim, step;
} Cut;

typedef struct Cuts {
  int count;
  Cut at[MAX_CLUSTER_BITS];
} Cuts;

// Adds blocks that hold copies, up to `blocks`.
void cuts_fill(Cuts *cuts, int blocks);
// What one block has of a shape.
Shape cuts_part(const Cuts *cuts, Shape shape);
// The smallest parts that hold all a block's elements. Only a dimension's highest bits can be cut.
Cuts layout_cuts(const Layout *layout);

// Deriving. Each keeps elements in the threads that hold them.

Layout layout_reshape(Layout layout, const Shape *shape);
// Dimension i of the result is dimension order[i].
Layout layout_transpose(const Layout *layout, const int *order);
// New high coordinates go into registers; threads that held dropped ones get copies.
Layout layout_resize(const Layout *layout, int dim, int64_t size);
// The same without changing the shape, so the result covers only elements without those bits.
Layout layout_without(Layout layout, uint32_t element_bits);
