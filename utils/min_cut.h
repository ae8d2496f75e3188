// Makes many yes-or-no choices at the least total cost, as a minimum cut of a graph.
#pragma once

#include "utils/vec.h"

#include <stdbool.h>
#include <stdint.h>

// More than any sum of real costs: for a combination that must not be chosen.
#define FORBIDDEN (INT64_MAX / 4)

typedef struct MinCut MinCut;

MinCut *min_cut_new(Arena *arena);
// Returns the new choice's number.
int min_cut_add_choice(MinCut *cut);
void min_cut_add_cost(MinCut *cut, int choice, int64_t if_no, int64_t if_yes);
// A cost, not negative, that is paid if `yes` is chosen and `no` is not.
void min_cut_add_penalty(MinCut *cut, int yes, int no, int64_t cost);

// Of the cheapest answers, finds the one that says yes least often.
void min_cut_solve(MinCut *cut);
bool min_cut_says_yes(const MinCut *cut, int choice);
