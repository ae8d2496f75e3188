// The elements that one ld.global or st.global can move. They need not be neighbours in the tensor:
//
//   p + rows[:, None] * 2 + arange(0, 2)[None, :]     a run takes in both dimensions
//   p + arange(0, 64) // 2                            it passes over the repeated addresses
//
// A run is given as the bits of the element index that vary in it, lowest address first.
#pragma once

#include "analysis/alignment.h"

// The longest that is adjacent in memory, aligned, at most 16 bytes and masked alike. `mask` may be
// null. Any first part of it is a run too.
Bases longest_run(const Alignments *alignments, Value pointers, Value mask);
// The same for an access, or what its RUN_ATTRIBUTE promises if that is longer.
Bases access_run(const Alignments *alignments, Op access, Value pointers, Value mask);
// Writes down the run that a tt.load has now, for the copies that will be made of it.
void promise_run(const Alignments *alignments, Op load);
// The part of a run that a thread holds.
Bases run_in_layout(const Bases *run, const Layout *layout);

// The index bits along which a load or an asynchronous copy would only repeat itself.
uint32_t repeated_bits(const Alignments *alignments, Op load);
