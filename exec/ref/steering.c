// Walks back from each operand that steers the kernel to the inputs that it is made of. In
//
//   row = load(rows + i);  x = load(table + row * stride, mask = i < n);  store(out + i, x / d)
//
// `stride` and the elements of `rows` form an address, and `n` is a bound. The elements of
// `table`, and `d`, are data. Where the walk cannot tell, it takes too much.
#include "exec/ref/steering.h"

#include "exec/ref/interpreter.h"
#include "utils/bits.h"

typedef enum {
  REACH_GUARD, // The value turns work on or off. Any data may do that, but a scalar is a size.
  REACH_VALUE, // The value steers.
  REACH_TABLE, // What the value points to steers.
  REACH_COUNT,
} Reach;

typedef struct {
  Value value;
  Reach reach;
} Lead;

typedef struct {
  Arena *arena;
  Op kernel;
  Ops ops; // of the whole module
  Signature *signature;
  Map seen[REACH_COUNT];
  VEC(Lead) leads;
} Walk;

static bool is_reference(Value value) {
  Type type = type_of(value);
  return type_holds_pointers(type) || is_tensordesc(type) || is_memdesc(type);
}

static void follow(Walk *walk, Value value, Reach reach) {
  if (exists(value) && set_add(&walk->seen[reach], value.ptr))
    PUSH(walk->arena, walk->leads, (Lead){value, reach});
}

// A pointer comes from other pointers, if there are any.
static void follow_operands(Walk *walk, Op op, Reach reach) {
  bool has_references = false;
  for (int i = 0; i < operand_count(op); i++) has_references |= is_reference(op_operand(op, i));
  for (int i = 0; i < operand_count(op); i++)
    if (reach != REACH_TABLE || !has_references || is_reference(op_operand(op, i)))
      follow(walk, op_operand(op, i), reach);
}

static void follow_into_regions(Walk *walk, Op op, Reach reach) {
  follow_operands(walk, op, reach);
  for (int i = 0; i < region_count(op); i++)
    FOR_BLOCKS (block, op_region(op, i)) follow_operands(walk, last_op(block), reach);
}

static void follow_each(Walk *walk, OpKind kind, Reach reach) {
  FOR_EACH (op, walk->ops)
    if (op_kind(*op) == kind) follow_operands(walk, *op, reach);
}

enum { LOOP_BOUNDS = 3 };

static void follow_carried(Walk *walk, Op loop, int index, Reach reach) {
  if (index < 0) return; // The counter, whose bounds steer in any case.
  follow(walk, op_operand(loop, LOOP_BOUNDS + index), reach);
  follow(walk, op_operand(last_op(op_body(loop, 0)), index), reach);
}

static void trace_argument(Walk *walk, Lead lead) {
  Block block = value_block(lead.value);
  Op owner = block_parent(block);
  int index = value_index(lead.value);
  if (same(block, op_body(walk->kernel, 0))) {
    ParameterRole *role = &walk->signature->at[index].role;
    if (lead.reach == REACH_TABLE || !is_reference(lead.value))
      *role = MIN(*role, lead.reach == REACH_GUARD ? ROLE_BOUND : ROLE_STEERING);
  } else if (op_kind(owner) == OP_SCF_FOR) {
    follow_carried(walk, owner, index - 1, lead.reach);
  } else {
    follow_into_regions(walk, owner, lead.reach);
    if (op_kind(owner) == OP_TT_FUNC) follow_each(walk, OP_TT_CALL, lead.reach);
  }
}

static bool reads_memory(Op op) {
  switch (op_kind(op)) {
  case OP_TT_LOAD:
  case OP_TT_ATOMIC_RMW:
  case OP_TT_ATOMIC_CAS:
  case OP_TT_DESCRIPTOR_LOAD:
  case OP_TT_DESCRIPTOR_GATHER: return true;
  default: return is_memdesc(operand_type(op, 0));
  }
}

// Shared memory holds what the ops that name a buffer put there.
static void follow_shared_memory(Walk *walk) {
  FOR_EACH (op, walk->ops) {
    bool names_buffer = is_memdesc(result_type(*op, 0));
    for (int i = 0; i < operand_count(*op); i++) names_buffer |= is_memdesc(operand_type(*op, i));
    for (int i = 0; names_buffer && i < operand_count(*op); i++)
      if (!is_memdesc(operand_type(*op, i)))
        follow(walk, op_operand(*op, i),
               is_reference(op_operand(*op, i)) ? REACH_TABLE : REACH_VALUE);
  }
}

static void trace_result(Walk *walk, Op op, Lead lead) {
  int index = value_index(lead.value);
  if (reads_memory(op) && lead.reach != REACH_GUARD) {
    if (is_memdesc(operand_type(op, 0))) follow_shared_memory(walk);
    follow(walk, op_operand(op, 0), REACH_TABLE);
    follow_operands(walk, op, REACH_VALUE);
  } else if (op_kind(op) == OP_SCF_FOR) {
    follow_carried(walk, op, index, lead.reach);
  } else if (op_kind(op) == OP_SCF_IF) {
    follow(walk, op_operand(op, 0), REACH_GUARD);
    for (int i = 0; i < region_count(op); i++)
      follow(walk, op_operand(last_op(op_body(op, i)), index), lead.reach);
  } else {
    follow_into_regions(walk, op, lead.reach);
    if (op_kind(op) == OP_TT_CALL) follow_each(walk, OP_TT_RETURN, lead.reach);
  }
}

static void follow_first(Walk *walk, Op op, int count, Reach reach) {
  for (int i = 0; i < count; i++) follow(walk, op_operand(op, i), reach);
}

// Beside a reference, a scalar is an offset or a size, and a boolean is a mask.
static void follow_access(Walk *walk, Op op) {
  bool has_references = false;
  for (int i = 0; i < operand_count(op); i++) has_references |= is_reference(op_operand(op, i));
  bool has_own_offsets = op_kind(op) == OP_TT_LOAD || op_kind(op) == OP_TT_STORE ||
                         op_kind(op) == OP_TT_ATOMIC_RMW || region_count(op) > 0 ||
                         !exists(op_next(op)) || op_kind(op) == OP_TT_CALL;
  for (int i = 0; has_references && i < operand_count(op); i++) {
    Type type = operand_type(op, i);
    if (element_bits(type) == 1) follow(walk, op_operand(op, i), REACH_GUARD);
    else if (is_reference(op_operand(op, i)) || (is_int(type) && !has_own_offsets))
      follow(walk, op_operand(op, i), REACH_VALUE);
  }
}

static void start_at(Walk *walk, Op op) {
  follow_access(walk, op);
  if (result_count(op) == 1 && ref_largest_hint(op_result(op, 0)))
    follow(walk, op_result(op, 0), REACH_VALUE);
  switch (op_kind(op)) {
  case OP_SCF_FOR: follow_first(walk, op, LOOP_BOUNDS, REACH_VALUE); break;
  case OP_SCF_CONDITION:
  case OP_TT_ASSERT:
  case OP_CF_ASSERT:
  case OP_LLVM_INTR_ASSUME: follow_first(walk, op, 1, REACH_VALUE); break;
  case OP_SCF_IF:
  case OP_CF_COND_BR: follow_first(walk, op, 1, REACH_GUARD); break;
  case OP_TT_GATHER:
  case OP_TT_DESCRIPTOR_GATHER:
  case OP_TT_DESCRIPTOR_SCATTER: follow(walk, op_operand(op, 1), REACH_VALUE); break;
  default: break;
  }
}

void find_roles(Arena *arena, Op kernel, Signature *signature) {
  Walk walk = {arena, kernel, ops_under(arena, op_root(kernel)), signature};
  for (Reach reach = 0; reach < REACH_COUNT; reach++) walk.seen[reach].arena = arena;
  FOR_EACH (parameter, *signature)
    parameter->role = parameter->contents == CONTENTS_ZEROS ? ROLE_STEERING : ROLE_DATA;
  FOR_EACH (op, walk.ops) start_at(&walk, *op);
  while (walk.leads.count > 0) {
    Lead lead = POP(walk.leads);
    if (exists(defining_op(lead.value))) trace_result(&walk, defining_op(lead.value), lead);
    else trace_argument(&walk, lead);
  }
}
