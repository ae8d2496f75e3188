// The product that stands for a tt.dot or a tt.dot_scaled, and the columns that it takes.
#pragma once

#include "ir/builder.h"

// `contents` may be null.
Value build_tmem_buffer(Builder *b, Type type, Value contents);

// `factors` are the buffers of A and B, and then those of a scaled dot's scales.
Op build_product_for(Builder *b, Op dot, Values factors, Value sums, Value adds);

// Of tensor memory, for the scales of such a dot, or for those that a product has yet to copy.
int64_t columns_for_scales(Op op);
