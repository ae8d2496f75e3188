// tt.reduce folds away the bits of its axis wherever they lie: first those in registers, then those
// in lanes, by shuffles. Bits in warps and blocks are moved into registers and lanes, and folded
// the same way.
//
// Lanes that have several results to compute share them out, which halves the later steps' work:
//
//   lane 0:  a0 b0      sends b0, and computes a0 + a1
//   lane 1:  a1 b1      sends a1, and computes b0 + b1
#include "codegen/lower/combine.h"

#include "codegen/emit/ptx.h"
#include "codegen/lower/elementwise.h"
#include "dialects/tt/combiner.h"

// TUNING: a chain lets each product fuse with its sum, and keeps one value live where a tree keeps
// several. Eight links leave seven of every eight products fused.
enum { CHAIN_BITS = 3 };

static Tuples fold_registers(Lowering *l, Op op, const Tuples *tuples, Bases bits) {
  Tuples folded = tuples_new(l, layout_without(tuples->layout, bases_mask(&bits)));
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++) {
    uint32_t first = layout_element(&folded.layout, reg, 0);
    folded.at[reg] = tuple_of(tuples, first);
    for (uint32_t i = 1; i < 1U << bits.count; i++)
      folded.at[reg] =
          combine(l, op, folded.at[reg], tuple_of(tuples, first | bases_apply(&bits, i)));
  }
  return folded;
}

// A combiner that is one op on 16-bit floats takes two neighbouring registers at a time.
static Tuples fold_pairs(Lowering *l, Op op, Tuples tuples, uint32_t axis) {
  Op only = only_combining_op(op);
  Scalar scalar = scalar_of(operand_type(op, 0));
  if (!exists(only) || !is_float_arithmetic(only) || scalar_bits(scalar) != 16) return tuples;
  for (int bit = tuples.layout.registers.count - 1; bit > 0; bit--) {
    uint32_t across = tuples.layout.registers.at[bit];
    if (!(across & axis)) continue;
    Tuples folded = tuples_new(l, layout_without(tuples.layout, across));
    Values low = {0}, high = {0};
    for (int reg = 0; reg < layout_register_count(&folded.layout); reg++) {
      uint32_t element = layout_element(&folded.layout, reg, 0);
      PUSH(l->arena, low, tuple_of(&tuples, element).at[0]);
      PUSH(l->arena, high, tuple_of(&tuples, element | across).at[0]);
    }
    Values results = emit_float_op(l->e, op_kind(only), scalar, low, high);
    for (int reg = 0; reg < results.count; reg++) folded.at[reg] = values_slice(results, reg, 1);
    tuples = folded;
  }
  return tuples;
}

// The lane bit that held `bit` takes over the last bit of the registers.
static Tuples fold_and_share_out(Lowering *l, Op op, const Tuples *tuples, uint32_t bit) {
  int lane = bases_find(&tuples->layout.lanes, bit);
  Layout layout = tuples->layout;
  layout.lanes.at[lane] = POP(layout.registers);
  Tuples folded = tuples_new(l, layout);
  Value is_first = emit_bits_equal(l->e, emit_thread_id(l->e), 1U << lane, 0);
  int half = layout_register_count(&layout);
  for (int reg = 0; reg < half; reg++) {
    Values low = tuples->at[reg], high = tuples->at[reg + half];
    Values got = shuffle_tuple(l, NVVM_SHUFFLE_XOR, select_tuple(l, is_first, high, low),
                               emit_i32(l->e, 1 << lane));
    folded.at[reg] = is_symmetric(op) ? combine(l, op, select_tuple(l, is_first, low, high), got)
                                      : combine(l, op, select_tuple(l, is_first, low, got),
                                                select_tuple(l, is_first, got, high));
  }
  return folded;
}

static bool is_any_of(const Emitter *e, Op op, const Opcode *opcodes, int count) {
  for (int i = 0; exists(op) && i < count; i++)
    if (emitted_as(e, op, opcodes[i])) return true;
  return false;
}

// Any float that is not known to be rounded may turn out to be a product, as libdevice's results
// and those of approximate instructions do.
static bool may_be_product(const Emitter *e, Value value, int depth) {
  static const Opcode rounds[] = {LLVM_FADD,   LLVM_FSUB,   LLVM_FMA,         LLVM_FPEXT,
                                  LLVM_SITOFP, LLVM_UITOFP, LLVM_CONSTANT,    LLVM_LOAD,
                                  LLVM_SHL,    LLVM_AND,    NVVM_SHUFFLE_XOR, NVVM_SHUFFLE_INDEX,
                                  LLVM_ZERO,   PTX_LD};
  static const Opcode passes_on[] = {LLVM_SELECT, LLVM_FNEG, LLVM_BITCAST, LLVM_EXTRACTELEMENT,
                                     LLVM_EXTRACTVALUE};
  Op op = defining_op(value);
  if (number_bits(type_of(value)) == 1 || is_any_of(e, op, rounds, COUNT_OF(rounds))) return false;
  if (!depth || !is_any_of(e, op, passes_on, COUNT_OF(passes_on))) return true;
  for (int i = 0; i < operand_count(op); i++)
    if (may_be_product(e, op_operand(op, i), depth - 1)) return true;
  return false;
}

// A lane could fuse its own product with the sum but not its partner's, and the two would then
// round differently.
static bool may_fuse(const Emitter *e, Op op, Values tuple) {
  enum { MAX_DEPTH = 6 };
  for (int i = 0; i < tuple.count; i++)
    if (exists(defined_by(op_operand(last_op(op_body(op, 0)), i), OP_ARITH_ADDF)) &&
        may_be_product(e, tuple.at[i], MAX_DEPTH))
      return true;
  return false;
}

// Each lane puts its own tuple first. Where that matters, all take the first lane's result.
static Values fold_lanes(Lowering *l, Op op, Values own, uint32_t lanes) {
  Emitter *e = l->e;
  bool all_agree = !lanes || (is_symmetric(op) && !may_fuse(e, op, own));
  for (uint32_t rest = lanes; rest; rest &= rest - 1)
    own = combine(l, op, own, shuffle_tuple(l, NVVM_SHUFFLE_XOR, own, emit_i32(e, rest & -rest)));
  if (all_agree) return own;
  return shuffle_tuple(l, NVVM_SHUFFLE_INDEX, own,
                       emit_mask(e, emit_thread_id(e), (WARP_SIZE - 1) & ~lanes));
}

typedef struct Redux {
  OpKind kind;
  const char *name;
  bool is_signed, ignores_copies;
} Redux;

// Null unless one instruction can fold all the lanes of a warp, in place of several shuffles.
static const Redux *choose_redux(Lowering *l, Op op, const Layout *layout, uint32_t axis) {
  static const Redux forms[] = {
      {OP_ARITH_ADDI, "add.s32", true},         {OP_ARITH_XORI, "xor.b32"},
      {OP_ARITH_ANDI, "and.b32", false, true},  {OP_ARITH_ORI, "or.b32", false, true},
      {OP_ARITH_MINSI, "min.s32", true, true},  {OP_ARITH_MAXSI, "max.s32", true, true},
      {OP_ARITH_MINUI, "min.u32", false, true}, {OP_ARITH_MAXUI, "max.u32", false, true}};
  int steps = bases_within(&layout->lanes, axis).count;
  if (!target_has(l->target, FEATURE_REDUX) || element_bits(operand_type(op, 0)) > 32 ||
      steps < 2 || bases_mask(&layout->lanes) & ~axis)
    return NULL;
  OpKind kind = op_kind(only_combining_op(op));
  for (int i = 0; i < COUNT_OF(forms); i++)
    if (forms[i].kind == kind && (steps == LANE_BITS || forms[i].ignores_copies)) return &forms[i];
  return NULL;
}

static Tuples fold_by_redux(Lowering *l, const Redux *redux, const Tuples *tuples, uint32_t axis) {
  Emitter *e = l->e;
  Layout layout = layout_without(tuples->layout, axis & bases_mask(&tuples->layout.lanes));
  Tuples folded = tuples_new(l, layout);
  for (int reg = 0; reg < layout_register_count(&layout); reg++) {
    Value own = tuples->at[reg].at[0];
    folded.at[reg] = emit_ptx(e, PTX_REDUX, ptx_text(redux->name), ptx_out(e, e->i32),
                              ptx_in(emit_resize(e, own, e->i32, redux->is_signed)));
    folded.at[reg].at[0] = emit_resize(e, folded.at[reg].at[0], type_of(own), false);
  }
  return folded;
}

static Tuples fold_within_warp(Lowering *l, Op op, Tuples tuples, uint32_t axis) {
  tuples = fold_pairs(l, op, tuples, axis);
  Bases in_registers = bases_within(&tuples.layout.registers, axis);
  for (int i = 0; i < in_registers.count; i += CHAIN_BITS)
    tuples = fold_registers(l, op, &tuples, bases_slice(&in_registers, i, CHAIN_BITS));
  const Redux *redux = choose_redux(l, op, &tuples.layout, axis);
  if (redux) return fold_by_redux(l, redux, &tuples, axis);
  Bases in_lanes = bases_within(&tuples.layout.lanes, axis);
  int shared_out = plan_lane_folds(&tuples.layout, axis).shared_out;
  for (int i = 0; i < shared_out; i++) tuples = fold_and_share_out(l, op, &tuples, in_lanes.at[i]);
  Tuples folded = tuples_new(l, layout_without(tuples.layout, axis & bases_mask(&in_lanes)));
  for (int reg = 0; reg < layout_register_count(&folded.layout); reg++)
    folded.at[reg] = fold_lanes(l, op, tuples.at[reg], bases_invert(&tuples.layout.lanes, axis));
  return folded;
}

void lower_reduce(Lowering *l, Op op) {
  Tuples tuples = operand_tuples(l, op);
  uint32_t axis = layout_dim_mask(&tuples.layout, tt_reduce_axis(op));
  Layout gathered = across_warps(op, &tuples.layout, axis);
  bool leaves_warp = bits_beyond_warp(&tuples.layout, axis).count > 0;
  tuples = fold_within_warp(l, op, tuples, axis);
  if (leaves_warp)
    tuples = fold_within_warp(l, op, transfer_tuples(l, op, &tuples, &gathered), axis);
  tuples.layout = layout_resize(&tuples.layout, tt_reduce_axis(op), 1);
  set_result_tuples(l, op, &tuples);
}
