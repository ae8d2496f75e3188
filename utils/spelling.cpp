#include "utils/spelling.h"

#include "llvm/ADT/StringRef.h"

void nearest_offer(Nearest *nearest, const char *candidate) {
  llvm::StringRef word = nearest->word;
  int farthest = nearest->match ? nearest->distance - 1 : (int)word.size() / 2;
  int distance = (int)word.edit_distance(candidate, /*AllowReplacements=*/true, farthest + 1);
  if (distance <= farthest) *nearest = {nearest->word, candidate, distance};
}
