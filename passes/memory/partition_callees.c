#include "passes/memory/partition_callees.h"

#include "analysis/flow.h"
#include "dialects/ops.h"
#include "dialects/ttg/threads.h"
#include "ir/rewrite.h"

#include <string.h>

typedef struct Copier {
  Arena *arena;
  Op module;
  MlirSymbolTable symbols;
  Threads threads; // Of the partition.
  Map copies;      // By original, for that partition.
  Ops originals;
} Copier;

static void redirect_calls(Copier *c, Ops ops);

static Op copy_of(Copier *c, Op function) {
  Op copy = {map_get(&c->copies, function.ptr)};
  if (exists(copy)) return copy;
  copy = mlirOperationClone(function);
  mlirSymbolTableInsert(c->symbols, copy); // Which gives it a new name.
  set_function_threads(copy, c->threads);
  map_put(&c->copies, function.ptr, copy.ptr);
  PUSH(c->arena, c->originals, function);
  redirect_calls(c, ops_under(c->arena, copy));
  return copy;
}

static void redirect_calls(Copier *c, Ops ops) {
  FOR_EACH (op, ops) {
    if (op_kind(*op) != OP_TT_CALL) continue;
    Op callee = mlirSymbolTableLookup(c->symbols, string_ref(tt_call_callee(*op)));
    Threads present = function_threads(callee);
    if (!exists(op_body(callee, 0)) || !memcmp(&present, &c->threads, sizeof present)) continue;
    op_set_attr(*op, "callee", attr_symbol(op_context(*op), tt_func_sym_name(copy_of(c, callee))));
  }
}

static void copy_for_partition(Copier *c, Op fork, int index) {
  c->threads = concurrent_threads(fork, index);
  c->copies = (Map){.arena = c->arena};
  FOR_BLOCKS (block, concurrent_region(fork, index))
    FOR_OPS (op, block) {
      Ops ops = ops_under(c->arena, op);
      PUSH(c->arena, ops, op);
      redirect_calls(c, ops);
    }
}

static void erase_uncalled(Copier *c) {
  Map erased = {.arena = c->arena};
  for (bool changed = c->originals.count; changed;) {
    Map called = called_functions(c->arena, c->module);
    changed = false;
    FOR_EACH (function, c->originals) {
      if (set_has(&erased, function->ptr) || set_has(&called, tt_func_sym_name(*function)))
        continue;
      changed = set_add(&erased, function->ptr);
      mlirSymbolTableErase(c->symbols, *function);
    }
  }
}

void copy_partition_callees(Arena *arena, Op module) {
  Copier c = {arena, module, mlirSymbolTableCreate(module)};
  Ops forks = forks_under(arena, module);
  FOR_EACH (fork, forks)
    for (int i = 1; i < concurrent_region_count(*fork); i++) copy_for_partition(&c, *fork, i);
  erase_uncalled(&c);
  mlirSymbolTableDestroy(c.symbols);
}
