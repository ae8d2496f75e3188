// The ops with which a tt.descriptor_load becomes a TMA copy that signals an mbarrier.
#pragma once

#include "ir/rewrite.h"

// A buffer of mbarriers, and a view of one of them.
Value build_mbarriers(Builder *b, int count);
Value build_mbarrier(Builder *b, Value mbarriers, Value index);
// Each phase then takes so many arrivals, and the bytes that they announce.
void build_init_mbarriers(Builder *b, Value mbarriers, int arrivals);
void build_inval_mbarriers(Builder *b, Value mbarriers);
void build_mbarrier_wait(Builder *b, Value mbarrier, Value phase);

// Starts the load, with mapped operands, if `condition` holds.
void build_tma_load(Builder *b, Op load, const Map *map, Value buffer, Value mbarrier,
                    Value condition);
