#include "codegen/lower/block_graph.h"

#include "analysis/user_code.h"
#include "utils/bits.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

static bool is_pure_library_call(Op op) {
  if (!exists(emitted_by(op_result(op, 0), LLVM_CALL))) return false;
  for (int i = 0; i < operand_count(op); i++)
    if (!number_bits(operand_type(op, i))) return false;
  const char *callee = attr_text(op_attr(op, "callee"));
  return callee && is_libdevice_symbol(callee);
}

static Role role_of(const Emitter *e, Op op) {
  if (op_is_terminator(op)) return FIXED;
  if (emitted_is_pure(e, op) || is_pure_library_call(op)) return FREE;
  if (emitted_as(e, op, PTX_LD))
    return strstr(attr_text(op_attr(op, "asm_string")), ".volatile") ? FIXED : LOAD;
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
static Item *new_item(Arena *arena, Map *by_value, Value value, int enough) {
  Item *item = NEW(arena, Item, 1);
  item->registers = registers_of(value);
  if (!exists(value)) return item;
  FOR_USES (use, value)
    if (++item->use_count == enough) break;
  map_put(by_value, value.ptr, item);
  return item;
}

// ptxas folds an index that is a shared one plus a constant into its user, or computes it again.
static bool is_cheap_index(const Item *item) {
  Value value = op_result(item->op, 0);
  if (!exists(emitted_by(value, LLVM_ADD)) && !exists(emitted_by(value, LLVM_SEXT)) &&
      !exists(emitted_by(value, LLVM_GEP)))
    return false;
  FOR_EACH (operand, item->operands)
    if ((*operand)->registers && (*operand)->use_count <= MAX_PRIVATE_USES) return false;
  return true;
}

Graph graph_of(Arena *arena, const Emitter *e, Block block) {
  Graph graph = {arena};
  Map by_value = {.arena = arena};
  int enough = MAX_PRIVATE_USES + 1; // And more than the block has.
  FOR_OPS (op, block) enough += operand_count(op);
  int stretch = 0;
  FOR_OPS (op, block) {
    Item *item = new_item(arena, &by_value, op_result(op, 0), enough);
    item->op = op;
    item->role = role_of(e, op);
    item->position = graph.ops.count;
    item->stretch = stretch;
    stretch += item->role == FIXED || item->role == SHUFFLE;
    item->is_part = exists(emitted_by(op_result(op, 0), LLVM_EXTRACTVALUE));
    for (int i = 0; i < operand_count(op); i++) {
      Item *operand = map_get(&by_value, op_operand(op, i).ptr);
      if (!operand) {
        operand = new_item(arena, &by_value, op_operand(op, i), enough);
        PUSH(arena, graph.entering, operand);
      }
      PUSH(arena, item->operands, operand);
      if (exists(operand->op) || operand->registers) PUSH(arena, operand->users, item);
      item->depth = MAX(item->depth, operand->depth + 1);
      if (operand->stretch == item->stretch)
        item->wave = MAX(item->wave, operand->wave + (operand->role == LOAD));
    }
    if (is_cheap_index(item)) item->registers = 0;
    PUSH(arena, graph.ops, item);
  }
  return graph;
}

bool has_late_wave(const Graph *graph) {
  const Item *previous = NULL;
  FOR_EACH (item, graph->ops) {
    if ((*item)->role != LOAD) continue;
    if (previous && previous->stretch == (*item)->stretch && previous->wave > (*item)->wave)
      return true;
    previous = *item;
  }
  return false;
}
