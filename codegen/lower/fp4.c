// Widens e2m1 numbers, eight from each word. A number's low three bits are a selector of prmt,
// which so looks up four magnitudes at once in a table of eight bytes. The signs are added
// afterwards.
#include "codegen/emit/ptx.h"
#include "codegen/lower/casts.h"
#include "ir/rewrite.h"

#include <mlir-c/BuiltinAttributes.h>

enum { MAGNITUDES = 8, NIBBLE_BITS = 4, HALF_BITS = 16 };
enum { MAX_FACTOR = 1024 }; // No product with one up to this overflows.

typedef struct Table {
  Scalar scalar;
  double factor;
} Table;

// prmt needs one word of its table in a register, and ptxas would move a constant there before each
// use. It cannot tell that t * (t + 1) is even.
static Value emit_resident_constant(Emitter *e, uint32_t bits) {
  Value t = emit_thread_id(e), even = emit_mul(e, t, emit_add(e, t, emit_i32(e, 1)));
  return emit_or(e, emit_mask(e, even, 1), emit_i32(e, (int32_t)bits));
}

// Byte `index` of each magnitude.
static Value look_up(Emitter *e, Value selectors, Table of, int index) {
  Scalar to = of.scalar;
  FloatFormat format = to == SCALAR_E4M3 ? FLOAT_E4M3 : to == SCALAR_F16 ? FLOAT_F16 : FLOAT_BF16;
  uint64_t table = 0;
  for (uint64_t code = 0; code < MAGNITUDES; code++) {
    double magnitude = float_decode(FLOAT_E2M1, code) * of.factor;
    uint64_t bits = float_encode(format, magnitude, ROUND_NEAREST_EVEN, OVERFLOW_SATURATE);
    table |= (bits >> 8 * index & 0xFF) << 8 * code;
  }
  if (!table) return emit_i32(e, 0);
  Values arguments = VALUES(emit_resident_constant(e, (uint32_t)table),
                            emit_i32(e, (int32_t)(table >> 32)), selectors);
  return emit_value(e, (Instruction){NVVM_PRMT, TYPES(e->i32), arguments});
}

// The four numbers in one half of a word, as words of the table's type.
static void widen_by_table(Emitter *e, Value word, int half, Table table, Values *words) {
  Value selectors = emit_shift(e, emit_mask(e, word, 0x77777777), -HALF_BITS * half);
  Value signs =
      emit_permute_bytes(e, emit_shift(e, word, NIBBLE_BITS), word, half ? 0x7362 : 0x5140);
  Value high = emit_or(e, look_up(e, selectors, table, table.scalar != SCALAR_E4M3),
                       emit_mask(e, signs, 0x80808080));
  if (table.scalar == SCALAR_E4M3) {
    PUSH(e->b.arena, *words, high);
    return;
  }
  Value low = look_up(e, selectors, table, 0);
  PUSH(e->b.arena, *words, emit_permute_bytes(e, low, high, 0x5140));
  PUSH(e->b.arena, *words, emit_permute_bytes(e, low, high, 0x7362));
}

static void widen_by_cvt(Emitter *e, Value word, Values *words) {
  PtxOperand pair = ptx_out(e, e->i32);
  Values pairs = emit_ptx(e, PTX_CVT_FROM_E2M1, ptx_in(word), pair, pair, pair, pair);
  FOR_EACH (both, pairs) PUSH(e->b.arena, *words, *both);
}

double factor_in_fp4_table(Op op) {
  if (op_kind(op) != OP_TTG_FP4_TO_FP) return 1;
  Op user = only_user(op_result(op, 0));
  Attr constant = op_kind(user) == OP_ARITH_MULF ? uniform_constant(op_operand(user, 1)) : NO_ATTR;
  double factor = exists(constant) ? mlirFloatAttrGetValueDouble(constant) : 0;
  return factor > 1 && factor <= MAX_FACTOR ? factor : 1;
}

Values emit_fp4_widening(Emitter *e, Values bytes, Scalar to, double factor) {
  Values packed = emit_repack(e, bytes, e->i32), words = {0};
  FOR_EACH (word, packed)
    if (to == SCALAR_F16 && factor == 1 && target_has(e->target, FEATURE_FP4_CVT))
      widen_by_cvt(e, *word, &words);
    else
      for (int half = 0; half < 2; half++)
        widen_by_table(e, *word, half, (Table){to, factor}, &words);
  Values numbers = emit_repack(e, words, register_type(e, to));
  Values halves = values_new(e->b.arena, 2 * bytes.count);
  for (int i = 0; i < halves.count; i++) halves.at[i % 2 * bytes.count + i / 2] = numbers.at[i];
  return halves;
}
