#include "utils/spelling.h"

#include "utils/bits.h"

#include <string.h>

enum { LONGEST_WORD = 128 };

// Levenshtein's, a row at a time.
static int edit_distance(const char *word, int length, const char *other) {
  int row[LONGEST_WORD + 1];
  for (int i = 0; i <= length; i++) row[i] = i;
  for (; *other; other++) {
    int diagonal = row[0]++;
    for (int i = 1; i <= length; i++) {
      int replaced = diagonal + (word[i - 1] != *other);
      diagonal = row[i];
      row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
    }
  }
  return row[length];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
  size_t length = strlen(nearest->word);
  if (length > LONGEST_WORD) return;
  int distance = edit_distance(nearest->word, (int)length, candidate);
  if (distance > (int)length / 2 || (nearest->match && distance >= nearest->distance)) return;
  nearest->match = candidate;
  nearest->distance = distance;
}
