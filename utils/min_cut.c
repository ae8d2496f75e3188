// Dinic's maximum flow. The choices that the source still reaches afterwards are the yeses.
#include "utils/min_cut.h"

#include "utils/bits.h"

enum { SOURCE, SINK, NONE = -1 };

// Edges come in pairs: an edge's reverse is at its index ^ 1.
typedef struct Edge {
  int to, next;
  int64_t capacity;
} Edge;

typedef struct Vertex {
  int first_edge, untried_edge;
  int level;      // Edges from the source, or NONE.
  int64_t saving; // Of yes over no.
} Vertex;

struct MinCut {
  Arena *arena;
  VEC(Vertex) vertices;
  VEC(Edge) edges;
};

MinCut *min_cut_new(Arena *arena) {
  MinCut *cut = NEW(arena, MinCut, 1);
  cut->arena = arena;
  while (cut->vertices.count <= SINK) min_cut_add_choice(cut);
  return cut;
}

int min_cut_add_choice(MinCut *cut) {
  PUSH(cut->arena, cut->vertices, (Vertex){.first_edge = NONE});
  return cut->vertices.count - 1;
}

void min_cut_add_cost(MinCut *cut, int choice, int64_t if_no, int64_t if_yes) {
  cut->vertices.at[choice].saving += if_no - if_yes;
}

static void add_edge(MinCut *cut, int from, int to, int64_t capacity) {
  PUSH(cut->arena, cut->edges, (Edge){to, cut->vertices.at[from].first_edge, capacity});
  cut->vertices.at[from].first_edge = cut->edges.count - 1;
}

void min_cut_add_penalty(MinCut *cut, int yes, int no, int64_t cost) {
  if (cost <= 0) return;
  add_edge(cut, yes, no, cost);
  add_edge(cut, no, yes, 0);
}

// Returns whether the sink is reached.
static bool find_levels(MinCut *cut, int *queue) {
  Vertex *vertices = cut->vertices.at;
  FOR_EACH (vertex, cut->vertices) {
    vertex->level = NONE;
    vertex->untried_edge = vertex->first_edge;
  }
  vertices[SOURCE].level = 0;
  queue[0] = SOURCE;
  for (int head = 0, tail = 1; head < tail; head++)
    for (int e = vertices[queue[head]].first_edge; e != NONE; e = cut->edges.at[e].next) {
      const Edge *edge = &cut->edges.at[e];
      if (!edge->capacity || vertices[edge->to].level != NONE || queue[head] == SINK) continue;
      vertices[edge->to].level = vertices[queue[head]].level + 1;
      queue[tail++] = edge->to;
    }
  return vertices[SINK].level != NONE;
}

// Fills one path that rises a level at each step, if there is one. `path` is room for its edges.
static bool augment(MinCut *cut, int *path) {
  Edge *edges = cut->edges.at;
  int length = 0;
  for (int at = SOURCE; at != SINK;) {
    Vertex *vertex = &cut->vertices.at[at];
    int e = vertex->untried_edge;
    if (e == NONE) {
      if (length == 0) return false;
      vertex->level = NONE;
      at = edges[path[--length] ^ 1].to;
    } else if (edges[e].capacity &&
               (edges[e].to == SINK || cut->vertices.at[edges[e].to].level == vertex->level + 1)) {
      path[length++] = e;
      at = edges[e].to;
    } else vertex->untried_edge = edges[e].next;
  }
  int64_t amount = INT64_MAX;
  for (int i = 0; i < length; i++) amount = MIN(amount, edges[path[i]].capacity);
  for (int i = 0; i < length; i++) {
    edges[path[i]].capacity -= amount;
    edges[path[i] ^ 1].capacity += amount;
  }
  return true;
}

void min_cut_solve(MinCut *cut) {
  for (int v = SINK + 1; v < cut->vertices.count; v++) {
    min_cut_add_penalty(cut, SOURCE, v, cut->vertices.at[v].saving);
    min_cut_add_penalty(cut, v, SINK, -cut->vertices.at[v].saving);
  }
  int *scratch = NEW(cut->arena, int, cut->vertices.count);
  while (find_levels(cut, scratch))
    while (augment(cut, scratch)) {
    }
}

bool min_cut_says_yes(const MinCut *cut, int choice) {
  return cut->vertices.at[choice].level != NONE;
}
