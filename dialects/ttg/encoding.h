// The layout attributes ("encodings") from C: making them, checking them, and their meaning in the
// layout algebra. An encoding fits every shape of its rank; a Layout is an encoding at one shape.
#pragma once

#include "dialects/ttg/layouts.h"
#include "gpu/multiply.h"
#include "gpu/shared_access.h"
#include "ir/attrs.h"

static inline EncodingKind encoding_kind(Attr encoding) { return encoding_fields(encoding).kind; }
bool is_register_encoding(Attr encoding);
int encoding_rank(Attr encoding);
int rank_of_fields(const Encoding *fields);
// For a register encoding.
Team encoding_team(Attr encoding);

// Making encodings

// Doubles the blocks, which halves `part` along `dim`.
void cuts_push(Cuts *cuts, Shape *part, int dim);
// Cuts the outermost dimensions while each thread keeps an element, and leaves a block's part in
// `shape`. Layouts of one shape thus agree, and their conversions stay inside the blocks.
Cuts default_cuts(Shape *shape, Team team);
// The CGALayout of a blocked, mma or swizzled encoding, or that of a dot operand without its K.
Cuts cuts_of(Attr encoding);
Attr cuts_attr(Context context, const Cuts *cuts, int rank);

typedef struct Blocking {
  int rank;
  int size_per_thread[MAX_RANK], threads_per_warp[MAX_RANK], warps_per_cta[MAX_RANK];
  int order[MAX_RANK];
  Cuts cuts;
} Blocking;

// All counts are 1, and the order is row-major.
Blocking unit_blocking(int rank);
Attr blocked_encoding(Context context, const Blocking *blocking);
Blocking blocking_of(Attr blocked);
// Fills in threads_per_warp and warps_per_cta so that they cover a block's part along `order`.
void blocking_spread_threads(Blocking *blocking, const Shape *part, int num_warps);
// One element a thread, in row-major order.
Attr default_encoding(Context context, const Shape *shape, Team team);

Attr slice_encoding(Attr parent, int dim);

enum { INTERLEAVED_ROWS = 2, INTERLEAVED_COLUMNS = 4 }; // In versionMinor.

typedef struct MmaTiling {
  const MultiplyRow *row;
  int rank, warps[3];
  int interleaved;
  int columns; // Of one wgmma.
  Cuts cuts;
} MmaTiling;

Attr mma_encoding(Context context, const MmaTiling *tiling);
Attr dot_operand_encoding(Attr parent, int operand, int k_width);
// An nvmma_shared if the swizzle has panels, else a swizzled_shared.
Attr swizzled_encoding(Context context, int rank, const Swizzle *swizzle);
// A blocked encoding if one puts the elements in the same threads, else a linear one.
Attr encoding_from_layout(Context context, const Layout *layout);

// Their meaning

// The dimension along which a basis moves; NO_DIM if it makes copies.
int moved_dim(Attr basis);
Layout encoding_layout(Attr encoding, const Shape *shape);
// The tensor has a register encoding.
Layout layout_of(Type tensor);
// The same, or layout_uniform for a scalar.
Layout thread_layout(Type type, Team team);
// The bit of the M or N coordinate that a bit of the instruction's tile stands for.
int mma_coordinate_bit(const Encoding *mma, TileBit bit);
// A layout without a swizzle counts as plain rows.
Swizzle swizzle_of(Attr swizzled);
// The part of a shape that one block has under the encoding's CGALayout.
Shape block_part(Attr encoding, const Shape *shape);
// Of a shared encoding, at a shape of its rank for which places_every_element holds.
SharedLayout encoding_placement(Attr encoding, const Shape *shape, int element_bytes);
bool places_every_element(Attr encoding, const Shape *shape);

// Why an encoding that the verifier admits has no meaning; null if it has one, as all above assume.
const char *encoding_support_problem(Attr encoding);
// Whether the encoding suits a tensor or a shared buffer of that rank; reports at `loc` if not.
// `team` is the module's, without warps if it names none.
bool tensor_encoding_check(Attr encoding, int rank, Team team, int warp_size, Loc loc);
bool shared_encoding_check(Attr encoding, int rank, Loc loc);
