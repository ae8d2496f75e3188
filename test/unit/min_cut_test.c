// Compares the minimum cut with trying every combination.
#include "test/unit/check.h"
#include "utils/bits.h"
#include "utils/min_cut.h"

enum { CHOICES = 8, PENALTIES = 14, TRIALS = 500, MAX_COST = 6 };

typedef struct Problem {
  int64_t cost[CHOICES][2];
  struct {
    int yes, no;
    int64_t cost;
  } penalties[PENALTIES];
} Problem;

static int64_t total_cost(const Problem *problem, unsigned yeses) {
  int64_t total = 0;
  for (int i = 0; i < CHOICES; i++) total += problem->cost[i][yeses >> i & 1];
  for (int i = 0; i < PENALTIES; i++)
    if (yeses >> problem->penalties[i].yes & ~yeses >> problem->penalties[i].no & 1)
      total += problem->penalties[i].cost;
  return total;
}

static int next_below(uint64_t *seed, int limit) {
  return (int)((*seed = hash_combine(*seed, 1)) % (uint64_t)limit);
}

static void check_random_problem(uint64_t seed) {
  Arena arena = {0};
  MinCut *cut = min_cut_new(&arena);
  Problem problem;
  int numbers[CHOICES];
  for (int i = 0; i < CHOICES; i++) {
    numbers[i] = min_cut_add_choice(cut);
    for (int answer = 0; answer < 2; answer++)
      problem.cost[i][answer] = next_below(&seed, MAX_COST);
    min_cut_add_cost(cut, numbers[i], problem.cost[i][0], problem.cost[i][1]);
  }
  for (int i = 0; i < PENALTIES; i++) {
    int yes = problem.penalties[i].yes = next_below(&seed, CHOICES);
    int no = problem.penalties[i].no = next_below(&seed, CHOICES);
    problem.penalties[i].cost = i == 0 ? FORBIDDEN : next_below(&seed, MAX_COST);
    min_cut_add_penalty(cut, numbers[yes], numbers[no], problem.penalties[i].cost);
  }
  min_cut_solve(cut);

  // The cheapest answers all include the one with the fewest yeses, so it is found first.
  unsigned found = 0, best = 0;
  for (int i = 0; i < CHOICES; i++) found |= (unsigned)min_cut_says_yes(cut, numbers[i]) << i;
  for (unsigned yeses = 1; yeses < 1U << CHOICES; yeses++)
    if (total_cost(&problem, yeses) < total_cost(&problem, best)) best = yeses;
  CHECK_EQ(found, best);
  arena_free(&arena);
}

int main(void) {
  for (uint64_t seed = 0; seed < TRIALS; seed++) check_random_problem(seed);
  return check_status();
}
