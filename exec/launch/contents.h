// What generated buffers and scalars hold.
#pragma once

#include "exec/launch/data_type.h"

typedef enum {
  // Floats are uniform in [-1, 1), and 8- and 16-bit integers take every value. Wider integers are
  // often indices or lengths, so they are 0 to 15.
  CONTENTS_RANDOM,
  // The next three are only for what forms no address and no trip count.
  CONTENTS_SIGNED,    // small numbers of both signs, with many ties
  CONTENTS_EXTREME,   // half are special values, such as NaN or the least integer; half any bits
  CONTENTS_SPRINKLED, // random, with so few special values that most sums stay finite
  CONTENTS_INDICES,   // random, but wide integers are 0 or 1, which any check of an index accepts
  CONTENTS_ZEROS,
} Contents;

// The names of the first four, which a user may choose: "tame", "signed", "extreme", "sprinkled".
const char *contents_name(Contents contents);
bool contents_parse(const char *name, Contents *contents, Error *error);

// One element, chosen by a well-mixed word.
uint64_t contents_element(Contents contents, DataType type, uint64_t random);
