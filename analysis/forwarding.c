#include "analysis/forwarding.h"

#include "ir/bridge/control.h"

static void skip_edge(void *all, Block block, Op holder) { (void)all, (void)block, (void)holder; }

static void note_destination(void *all, int operand, Value to) {
  Destinations *found = (Destinations *)all + operand;
  if (found->count < COUNT_OF(found->at)) found->at[found->count++] = to;
}

const Destinations *forwarded_to(Arena *arena, Op op) {
  Destinations *all = NEW(arena, Destinations, operand_count(op));
  visit_control(op, &(ControlVisitor){skip_edge, note_destination, all});
  return all;
}
