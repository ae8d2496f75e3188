#include "codegen/lower/block_graph.h"

#include "analysis/user_code.h"
#include "utils/bits.h"

#include <mlir-c/Dialect/LLVM.h>

static bool is_pure_library_call(Op op) {
  if (!exists(emitted_by(op_result(op, 0), LLVM_CALL))) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!number_bits(operand_type(op, i))) return false;
  const char *callee = attr_text(op_attr(op, "callee"));
  return callee && is_libdevice_symbol(callee);
}

static Mobility mobility_of(const Emitter *e, Op op) {
  if (op_is_terminator(op)) return FIXED;
  if (emitted_is_pure(e, op) || is_pure_library_call(op)) return FREE;
  if (emitted_as(e, op, PTX_LD)) return LOAD;
  bool shuffles = emitted_as(e, op, NVVM_SHUFFLE_XOR) || emitted_as(e, op, NVVM_SHUFFLE_INDEX) ||
                  emitted_as(e, op, PTX_REDUX);
  return shuffles || emitted_as(e, op, PTX_PREFETCH) ? SHUFFLE : FIXED;
}

// Predicates have registers of their own, and a struct's are counted in its fields.
static int registers_of(Value value) {
  Type type = type_of(value);
  if (!exists(type) || exists(emitted_by(value, LLVM_CONSTANT)) || number_bits(type) == 1 ||
      mlirTypeIsALLVMStructType(type))
    return 0;
  return (int)ceil_div(packed_bits(type), 8 * (int64_t)WORD_BYTES);
}

// Uses are counted up to `enough`, since a value that every block uses is met in each.
static GraphNode *new_node(Arena *arena, Map *by_value, Value value, int enough) {
  GraphNode *node = NEW(arena, GraphNode, 1);
  node->registers = registers_of(value);
  if (!exists(value)) return node;
  FOR_USES (use, value)
    if (++node->use_count == enough) break;
  map_put(by_value, value.ptr, node);
  return node;
}

// ptxas folds an index that is a shared one plus a constant into its user, or computes it again.
static bool is_cheap_index(const GraphNode *node) {
  Value value = op_result(node->op, 0);
  if (!exists(emitted_by(value, LLVM_ADD)) && !exists(emitted_by(value, LLVM_SEXT)) &&
      !exists(emitted_by(value, LLVM_GEP)))
    return false;
  FOR_EACH (operand, node->operands)
    if ((*operand)->registers && (*operand)->use_count <= MAX_PRIVATE_USES) return false;
  return true;
}

BlockGraph block_graph_of(Arena *arena, const Emitter *e, Block block) {
  BlockGraph graph = {arena};
  Map by_value = {.arena = arena};
  int enough = MAX_PRIVATE_USES + 1; // And more than the block has.
  FOR_OPS (op, block) enough += operand_count(op);
  int stretch = 0;
  FOR_OPS (op, block) {
    GraphNode *node = new_node(arena, &by_value, op_result(op, 0), enough);
    node->op = op;
    node->mobility = mobility_of(e, op);
    node->position = graph.ops.count;
    node->stretch = stretch;
    stretch += node->mobility == FIXED || node->mobility == SHUFFLE;
    node->is_part = exists(emitted_by(op_result(op, 0), LLVM_EXTRACTVALUE));
    for (int i = 0; i < operand_count(op); i++) {
      GraphNode *operand = map_get(&by_value, op_operand(op, i).ptr);
      if (!operand) {
        operand = new_node(arena, &by_value, op_operand(op, i), enough);
        PUSH(arena, graph.entering, operand);
      }
      PUSH(arena, node->operands, operand);
      if (exists(operand->op) || operand->registers) PUSH(arena, operand->users, node);
      node->depth = MAX(node->depth, operand->depth + 1);
      if (operand->stretch == node->stretch)
        node->wave = MAX(node->wave, operand->wave + (operand->mobility == LOAD));
    }
    if (is_cheap_index(node)) node->registers = 0;
    PUSH(arena, graph.ops, node);
  }
  return graph;
}

bool has_late_wave(const BlockGraph *graph) {
  const GraphNode *previous = NULL;
  FOR_EACH (node, graph->ops) {
    if ((*node)->mobility != LOAD) continue;
    if (previous && previous->stretch == (*node)->stretch && previous->wave > (*node)->wave)
      return true;
    previous = *node;
  }
  return false;
}

void emit_keep_order_before(Emitter *e, Op op) {
  Builder end = e->b;
  e->b = builder_before(end.arena, op);
  emit(e, (Instruction){PTX_KEEP_ORDER});
  e->b = end;
}
