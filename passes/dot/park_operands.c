// One dot's result is another's operand without leaving its registers. But a loop that is short of
// them would spill it, so it waits in a buffer instead:
//
//   %a = ttg.convert_layout %p               %buffer = ttg.local_alloc %p
//   scf.for {                          ->    scf.for {
//                                              %a = ttg.local_load %buffer
//     tt.dot %a, ...                           tt.dot %a, ...
#include "passes/dot/park_operands.h"

#include "analysis/pressure.h"
#include "dialects/ops.h"
#include "dialects/ttg/buffer_layout.h"
#include "dialects/ttg/module.h"
#include "ir/rewrite.h"
#include "passes/dot/free_room.h"
#include "passes/dot/tile_buffers.h"

typedef struct Resident {
  Op conversion, loop;
} Resident;
typedef VEC(Resident) Residents;

// Whether the loop's dots are all that keeps the value, or what it was renamed from, alive.
static bool is_kept_by_dots(Op conversion, Op loop) {
  for (int is_result = 0; is_result < 2; is_result++)
    FOR_USES (use, is_result ? op_result(conversion, 0) : op_operand(conversion, 0)) {
      Op user = use_op(use), holder = op_ancestor_in(user, op_block(loop));
      bool is_operand = is_result && op_kind(user) == OP_TT_DOT && use_index(use) < 2;
      if (exists(holder) && !op_is_before(holder, loop) && !(same(holder, loop) && is_operand))
        return false;
    }
  return true;
}

static Op invariant_conversion(Op dot, int index, Op loop) {
  Op conversion = defined_by(op_operand(dot, index), OP_TTG_CONVERT_LAYOUT);
  if (!exists(conversion) || op_is_inside(conversion, loop)) return NO_OP;
  Type tile = operand_type(conversion, 0);
  bool has_buffer_type = rank_of(tile) == 2 && is_register_encoding(encoding_of(tile));
  return has_buffer_type && is_kept_by_dots(conversion, loop) ? conversion : NO_OP;
}

// The first ones stay, as far as there are registers for them.
static void add_crowding(Arena *arena, Op loop, Map *seen, Residents *crowding) {
  int64_t spare = INT64_MAX;
  FOR_OPS (dot, op_body(loop, 0))
    for (int i = 0; op_kind(dot) == OP_TT_DOT && i < 2; i++) {
      Op conversion = invariant_conversion(dot, i, loop);
      if (!exists(conversion) || !set_add(seen, conversion.ptr)) continue;
      if (spare == INT64_MAX) spare = tensor_registers_left(arena, loop);
      int64_t needed = registers_for(result_type(conversion, 0));
      if (needed <= spare) spare -= needed;
      else PUSH(arena, *crowding, (Resident){conversion, loop});
    }
}

static void park(const PassRun *run, Resident resident) {
  Value tile = op_operand(resident.conversion, 0), operand = op_result(resident.conversion, 0);
  Layout writer = layout_of(type_of(tile)), reader = layout_of(type_of(operand));
  Swizzle swizzle = choose_swizzle(&writer, &reader, stored_bytes(type_of(tile)), -1, run->target);
  Builder b = builder_before(run->arena, resident.conversion);
  Value buffer = build_ttg_local_alloc(&b, tile_buffer_type(type_of(tile), &swizzle, false), tile);
  FOR_USES (use, operand) {
    Op dot = use_op(use);
    if (!op_is_inside(dot, resident.loop)) continue;
    b = builder_before(run->arena, dot);
    set_operand(dot, use_index(use), build_ttg_local_load(&b, type_of(operand), buffer, NO_VALUE));
  }
  if (!is_used(operand)) erase_op(resident.conversion);
}

void park_operands(const PassRun *run) {
  Arena *arena = run->arena;
  Ops ops = ops_under(arena, run->module);
  Residents crowding = {0}, parked = {0};
  Map seen = {.arena = arena};
  FOR_EACH (op, ops)
    if (op_kind(*op) == OP_SCF_FOR && module_num_ctas(*op) <= 1)
      add_crowding(arena, *op, &seen, &crowding);
  if (!crowding.count) return;
  Lifetimes *memory = shared_lifetimes(arena, run->module);
  int64_t room = free_shared_room(memory, run->module, run->target);
  FOR_EACH (resident, crowding) {
    Op conversion = resident->conversion;
    if (flow_start(&memory->flow, conversion) && pass_allows_rewrite(run, conversion) &&
        reserve_within(memory, room, operand_type(conversion, 0), conversion, resident->loop,
                       (Buffers){0}))
      PUSH(arena, parked, *resident);
  }
  FOR_EACH (resident, parked) park(run, *resident);
}
