// A tile's addresses and mask are mostly made of terms for its rows and terms for its columns. A
// thread that takes single elements computes and holds one of each for every row and column that it
// has, so it does better with 4 rows of 16 than with 1 of 64.
#pragma once

#include "dialects/ttg/encoding.h"

// Moves warps off the access's fastest dimension, if that saves much of this work.
void share_address_terms(Blocking *blocking, Op access);
