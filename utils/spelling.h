// Finds what a mistyped word was meant to be: `Nearest nearest = {word};`, then offer candidates.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Nearest {
  const char *word;
  const char *match; // Null until a candidate is near enough to suggest.
  int distance;
} Nearest;

// The candidate must outlive the search.
void nearest_offer(Nearest *nearest, const char *candidate);

#ifdef __cplusplus
}
#endif
