#include "analysis/forwarding.h"

#include "ir/bridge/control.h"

typedef struct Search {
  int operand;
  Destinations found;
} Search;

static void skip_edge(void *search, Block block, Op holder) {
  (void)search, (void)block, (void)holder;
}

static void note_destination(void *data, int operand, Value to) {
  Search *search = data;
  Destinations *found = &search->found;
  if (operand == search->operand && found->count < COUNT_OF(found->at))
    found->at[found->count++] = to;
}

Destinations forwarded_to(Op op, int operand) {
  Search search = {operand};
  visit_control(op, &(ControlVisitor){skip_edge, note_destination, &search});
  return search.found;
}
