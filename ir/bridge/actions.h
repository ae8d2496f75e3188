// Single rewrites as MLIR actions, which a filter on the context can count and refuse. Those of
// pattern drivers, such as --canonicalize, are actions already.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Asks whether to rewrite `op`. True when the context has no filter.
bool rewrite_is_allowed(MlirOperation op);

// `pattern` is empty for a rewrite that is not a pattern's. A pattern may yet decline to match.
typedef bool RewriteFilter(void *data, MlirStringRef pattern, MlirOperation op);

// TUNING: MLIR's patterns for loops and branches compare every pair of carried values, which took
// seconds for 3,000. Kernels that people write carry a few dozen.
enum { MAX_RESULTS_FOR_PATTERNS = 256 };

// The context must not use threads. With any filter, or none, no pattern is then tried on an op
// with more results than that.
void set_rewrite_filter(MlirContext context, RewriteFilter *filter, void *data);

#ifdef __cplusplus
}
#endif
