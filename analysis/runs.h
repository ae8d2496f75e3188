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
// The part of that which a thread holds.
Bases run_in_layout(const Bases *run, const Layout *layout);

// The index bits along which a load or an asynchronous copy would only repeat itself.
uint32_t repeated_bits(const Alignments *alignments, Op load);
