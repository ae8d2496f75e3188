// Lowers the cost of a layout graph by a series of moves. A move starts from a conversion:
//
//   1. It takes the encoding at one end and spreads it through the layout rules, forwards and
//      backwards, which proposes new sides for every node that it reaches.
//   2. Each of those nodes may take its proposal or stay as it is. The cheapest combination is a
//      minimum cut, so the conversions that remain land where they move the least, least often.
//
// Memory accesses and dots start the first moves, and suggestions the last. No encoding is spread
// twice over one tensor in a round, and a budget keeps the whole search proportional to the size of
// the graph.
#include "analysis/async_copy.h"
#include "analysis/pressure.h"
#include "ir/bridge/core.h"
#include "passes/layout/layout_graph.h"
#include "utils/bits.h"
#include "utils/min_cut.h"

// TUNING: bounds on compile time, not measured against larger ones.
enum { MAX_ROUNDS = 3, VISITS_PER_TENSOR = 48, VISITS_KEPT_FOR_ACCESSES = 8 };
// TUNING: an estimate of what is left of a conversion that needs no store and no barrier.
enum { COPIED_TILE_DIVISOR = 4 };

typedef struct Offer {
  Node *node;
  bool to_operands;
  Attr encoding;
} Offer;

typedef struct OfferQueue {
  VEC(Offer) offers;
  int taken;
} OfferQueue;

typedef struct Move {
  LayoutGraph *graph;
  Arena *arena; // Freed after the move.
  int number;
  // Where an op's larger side must be guessed from its smaller, the guess waits for better offers.
  OfferQueue exact, guessed;
  VEC(Node *) nodes;
  Tensors tensors;
  MinCut *cut;
} Move;

// Spreading

static bool is_guess(const Node *node, bool to_operands) {
  if (!node->ops.count) return false;
  OpKind kind = op_kind(node->ops.at[0].op);
  return to_operands ? kind == OP_TT_BROADCAST || kind == OP_TT_EXPAND_DIMS : kind == OP_TT_REDUCE;
}

static void offer(Move *move, Node *node, bool to_operands, Attr encoding) {
  if (node->is_fixed || node->move == move->number) return;
  OfferQueue *queue = is_guess(node, to_operands) ? &move->guessed : &move->exact;
  PUSH(move->arena, queue->offers, (Offer){node, to_operands, encoding});
}

static bool was_tried(const Tensor *tensor, Attr encoding) {
  FOR_EACH (tried, tensor->tried)
    if (same(*tried, encoding)) return true;
  return false;
}

static void reach(Move *move, Tensor *tensor, Attr encoding) {
  if (tensor->move == move->number) return;
  tensor->move = move->number;
  PUSH(move->arena, move->tensors, tensor);
  if (!was_tried(tensor, encoding)) PUSH(move->graph->arena, tensor->tried, encoding);
  offer(move, tensor->source, false, encoding);
  FOR_EACH (demand, tensor->demands) offer(move, demand->user, true, encoding);
}

static bool is_for_tensor_cores(Attr encoding) {
  Encoding fields = encoding_fields(encoding);
  return exists(fields.parent) ? is_for_tensor_cores(fields.parent) : fields.kind == ENCODING_MMA;
}

// A dot operand's layout spreads only backwards, over what makes the operand in registers, so that
// packed weights cross shared memory before they are unpacked and scaled. Without tensor cores,
// dozens of threads hold each element, and no op is worth repeating.
static bool takes_operand_layout(Op op, Offer offer) {
  if (op_kind(op) == OP_TTG_LOCAL_LOAD) return true;
  return exists(op) && !offer.to_operands && is_for_tensor_cores(offer.encoding) &&
         op_has_no_effects(op) && !region_count(op) && layout_rule(op) != RULE_UNRELATED &&
         op_kind(op) != OP_TT_GATHER;
}

static bool propose(Node *node, Offer offer) {
  Op op = node->ops.count ? node->ops.at[0].op : NO_OP;
  if (is_dot_operand(offer.encoding) && !takes_operand_layout(op, offer)) return false;
  if (!exists(op)) {
    node->proposed = (Sides){offer.encoding, offer.encoding};
    return true;
  }
  node->proposed = node->sides;
  *(offer.to_operands ? &node->proposed.operands : &node->proposed.results) = offer.encoding;
  return offer.to_operands ? infer_results(op, &node->proposed)
                           : infer_operands(op, &node->proposed);
}

static int64_t node_cost(LayoutGraph *graph, const Node *node, Sides sides) {
  int64_t total = 0;
  FOR_EACH (placed, node->ops) {
    int64_t cost = op_cost(graph, placed->op, sides);
    if (cost == FORBIDDEN) return FORBIDDEN;
    total += cost * placed->frequency;
  }
  FOR_EACH (value, node->recomputed) total += recompute_cost(graph, *value, sides.operands);
  return total;
}

static bool would_change(const Node *node) {
  return !same(node->proposed.operands, node->sides.operands) ||
         !same(node->proposed.results, node->sides.results);
}

static void consider(Move *move, Offer offer) {
  Node *node = offer.node;
  if (node->move == move->number || !propose(node, offer)) return;
  int64_t cost = would_change(node) ? node_cost(move->graph, node, node->proposed) : 0;
  if (cost == FORBIDDEN) return;
  node->move = move->number;
  node->choice = min_cut_add_choice(move->cut);
  if (would_change(node))
    min_cut_add_cost(move->cut, node->choice, node_cost(move->graph, node, node->sides), cost);
  PUSH(move->arena, move->nodes, node);
  FOR_EACH (input, node->inputs) reach(move, *input, node->proposed.operands);
  FOR_EACH (output, node->outputs) reach(move, *output, node->proposed.results);
}

static void spread(Move *move) {
  for (;;) {
    OfferQueue *queue =
        move->exact.taken < move->exact.offers.count ? &move->exact : &move->guessed;
    if (queue->taken == queue->offers.count) return;
    consider(move, queue->offers.at[queue->taken++]);
  }
}

// Pricing conversions

static Sides sides_after(const Move *move, const Node *node) {
  return node->move == move->number ? node->proposed : node->sides;
}

// How a demand's wish for one encoding depends on its user's choice.
typedef enum Wish { WISH_NEVER, WISH_UNLESS_MOVED, WISH_IF_MOVED, WISH_ALWAYS, WISH_COUNT } Wish;

static Wish wish_for(const Move *move, const Demand *demand, Attr encoding) {
  bool now = same(demand->user->sides.operands, encoding);
  bool after = same(sides_after(move, demand->user).operands, encoding);
  return now ? (after ? WISH_ALWAYS : WISH_UNLESS_MOVED) : after ? WISH_IF_MOVED : WISH_NEVER;
}

// Users share one conversion, so it gets a choice of its own, which any one of them can force. The
// costs are from the source's present and proposed encodings. A cut cannot express a discount for
// two choices that disagree, so such a move is priced a little high.
static void price_optional(Move *move, const Tensor *tensor, Attr encoding, Wish wish,
                           int64_t present, int64_t proposed) {
  MinCut *cut = move->cut;
  int shared = min_cut_add_choice(cut), source = tensor->source->choice;
  if (wish == WISH_IF_MOVED) { // Yes: the conversion is needed.
    min_cut_add_cost(cut, shared, 0, proposed);
    min_cut_add_penalty(cut, shared, source, present - proposed);
  } else { // Yes: it is needed no more.
    min_cut_add_cost(cut, shared, present, 0);
    min_cut_add_penalty(cut, source, shared, proposed - present);
  }
  FOR_EACH (demand, tensor->demands) {
    if (wish_for(move, demand, encoding) != wish) continue;
    if (wish == WISH_IF_MOVED) min_cut_add_penalty(cut, demand->user->choice, shared, FORBIDDEN);
    else min_cut_add_penalty(cut, shared, demand->user->choice, FORBIDDEN);
  }
}

// A loop that multiplies gets its tiles through shared memory anyway, and reads them as cheaply
// into an operand's layout, unless that has copies. Scales are so few that any layout will do.
static bool is_read_as_operand(const LayoutGraph *graph, Value tile, Attr encoding) {
  Op load = defining_op(tile);
  if (op_kind(load) != OP_TT_LOAD && op_kind(load) != OP_TT_DESCRIPTOR_LOAD) return false;
  if (op_kind(load) == OP_TT_LOAD &&
      widest_access(graph->alignments, load).elements * element_bits(type_of(tile)) <
          8 * MIN_COPY_BYTES)
    return false;
  Layout operand = layout_of(with_encoding(type_of(tile), encoding));
  bool is_scales =
      element_bits(type_of(tile)) == 8 && registers_for(type_of(tile)) <= FEW_REGISTERS;
  bool is_operand = encoding_kind(encoding) == ENCODING_DOT_OPERAND && !layout_copy_mask(&operand);
  return (is_scales || is_operand) && feeds_dot_in_loop(load);
}

// Those who want it anyway pay as often as they run, and the others only for what they add to that.
static void price_conversion(Move *move, const Tensor *tensor, Attr encoding) {
  int64_t frequency[WISH_COUNT] = {0};
  int divisor = is_read_as_operand(move->graph, tensor->value, encoding) ? COPIED_TILE_DIVISOR : 1;
  FOR_EACH (demand, tensor->demands) {
    int64_t *most = &frequency[wish_for(move, demand, encoding)];
    // It runs outside the users' loops, and inside their branches.
    *most = MAX(*most, ceil_div(MIN(demand->frequency, tensor->frequency), divisor));
  }
  Type type = type_of(tensor->value);
  const Node *source = tensor->source;
  int64_t present = convert_cost(move->graph, type, source->sides.results, encoding);
  int64_t proposed = convert_cost(move->graph, type, sides_after(move, source).results, encoding);
  int64_t anyway = frequency[WISH_ALWAYS];
  if (anyway && present != proposed)
    min_cut_add_cost(move->cut, source->choice, anyway * present, anyway * proposed);
  for (Wish wish = WISH_UNLESS_MOVED; wish <= WISH_IF_MOVED; wish++) {
    int64_t added = frequency[wish] - anyway;
    if (added > 0) price_optional(move, tensor, encoding, wish, added * present, added * proposed);
  }
}

static void price_tensor(Move *move, const Tensor *tensor) {
  VEC(Attr) priced = {0};
  FOR_EACH (demand, tensor->demands) {
    const Attr wanted[] = {demand->user->sides.operands, sides_after(move, demand->user).operands};
    for (int i = 0; i < COUNT_OF(wanted); i++) {
      bool is_new = true;
      FOR_EACH (encoding, priced) is_new &= !same(*encoding, wanted[i]);
      if (!is_new) continue;
      PUSH(move->arena, priced, wanted[i]);
      price_conversion(move, tensor, wanted[i]);
    }
  }
}

// The search

typedef struct Search {
  LayoutGraph *graph;
  int moves;
  int64_t visits_left;
  bool may_add_conversions, improved;
} Search;

static Sides sides_chosen(const Move *move, const Node *node) {
  bool moves = node->move == move->number && min_cut_says_yes(move->cut, node->choice);
  return moves ? node->proposed : node->sides;
}

static bool adds_conversions(const Move *move) {
  int added = 0;
  FOR_EACH (tensor, move->tensors) {
    const Node *source = (*tensor)->source;
    bool before = false, after = false;
    FOR_EACH (demand, (*tensor)->demands) {
      before |= !same(source->sides.results, demand->user->sides.operands);
      after |= !same(sides_chosen(move, source).results, sides_chosen(move, demand->user).operands);
    }
    added += after - before;
  }
  return added > 0;
}

// It starts from a tensor, or else from the operands of a node.
static void try_move(Search *search, Tensor *start, Node *user, Attr encoding) {
  if (search->visits_left <= 0 || (start && was_tried(start, encoding))) return;
  Arena arena = {0};
  Move move = {search->graph, &arena, ++search->moves, .cut = min_cut_new(&arena)};
  if (start) reach(&move, start, encoding);
  else offer(&move, user, true, encoding);
  spread(&move);
  FOR_EACH (tensor, move.tensors) price_tensor(&move, *tensor);
  min_cut_solve(move.cut);
  if (!search->may_add_conversions && adds_conversions(&move)) move.nodes.count = 0;
  FOR_EACH (node, move.nodes) {
    if (!min_cut_says_yes(move.cut, (*node)->choice)) continue;
    search->improved |= would_change(*node);
    (*node)->sides = (*node)->proposed;
  }
  search->visits_left -= move.tensors.count;
  arena_free(&arena);
}

static bool is_anchor(const Node *node) {
  if (node->is_fixed) return true;
  Op op = node->ops.count ? node->ops.at[0].op : NO_OP;
  return is_tensor_access(op) && !is_small_access(op);
}

static void try_conversions(Search *search, bool only_from_anchors) {
  FOR_EACH (tensor, search->graph->tensors)
    FOR_EACH (demand, (*tensor)->demands) {
      const Node *source = (*tensor)->source, *user = demand->user;
      if (same(source->sides.results, user->sides.operands)) continue;
      if (!only_from_anchors || is_anchor(source))
        try_move(search, *tensor, NULL, source->sides.results);
      if (!only_from_anchors || is_anchor(user))
        try_move(search, *tensor, NULL, user->sides.operands);
    }
}

// An access may have followed its neighbours into a layout that they have since left, and then no
// conversion is there to offer it the one that it came with.
static void try_own_layouts(Search *search) {
  search->visits_left =
      MAX(search->visits_left, (int64_t)search->graph->tensors.count * VISITS_KEPT_FOR_ACCESSES);
  FOR_EACH (demand, search->graph->demands) {
    Node *user = demand->user;
    if (!user || demand->index > 0 || user->is_fixed || !is_anchor(user)) continue;
    Attr own = encoding_of(operand_type(demand->op, 0));
    Tensors sides = user->outputs.count ? user->outputs : user->inputs;
    if (!same(own, user->sides.operands))
      try_move(search, sides.count ? sides.at[0] : NULL, user, own);
  }
}

// Layouts that no op has yet. A reduction's gain is too small to be worth a conversion.
static void try_suggestions(Search *search, const Demand *demand) {
  Node *user = demand->user;
  if (!user || demand->index > 0) return;
  Suggestions suggestions = suggest_encodings(search->graph, demand);
  search->may_add_conversions = op_kind(demand->op) != OP_TT_REDUCE;
  FOR_EACH (encoding, suggestions)
    if (!same(*encoding, user->sides.operands))
      try_move(search, user->inputs.count ? user->inputs.at[0] : NULL, user, *encoding);
}

static void forget_tries(LayoutGraph *graph) {
  FOR_EACH (tensor, graph->tensors) (*tensor)->tried.count = 0;
}

void choose_layouts(LayoutGraph *graph) {
  Search search = {graph, .visits_left = (int64_t)graph->tensors.count * VISITS_PER_TENSOR,
                   .may_add_conversions = true, .improved = true};
  for (int round = 0; round < MAX_ROUNDS && search.improved; round++) {
    search.improved = false;
    try_conversions(&search, true);
    try_conversions(&search, false);
    forget_tries(graph);
    try_own_layouts(&search);
    forget_tries(graph);
  }
  FOR_EACH (demand, graph->demands) try_suggestions(&search, demand);
}
