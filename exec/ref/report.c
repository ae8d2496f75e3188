// Printing, assertions and assumptions. Lines are spelt as a GPU prints them, in element order.
#include "exec/ref/interpreter.h"

#include <inttypes.h>

// `padded` gives each coordinate the width of its dimension's largest.
static void append_index(Text *text, const Shape *shape, int64_t index, bool padded) {
  int64_t inner = shape_elements(shape);
  for (int d = 0; d < shape->rank; d++) {
    inner /= shape->size[d];
    int width = padded ? snprintf(NULL, 0, "%" PRId64, shape->size[d] - 1) : 0;
    text_format(text, "%s%*" PRId64, d > 0 ? ", " : "", width, index / inner % shape->size[d]);
  }
}

const char *ref_index_text(Arena *arena, const Shape *shape, int64_t index) {
  Text text = {.arena = arena};
  append_index(&text, shape, index, false);
  return arena_format(arena, "[%s]", text_string(&text));
}

typedef struct {
  Shape shape;
  DataType type;
  int width;
  bool is_signed, is_pointer;
} Printed;

typedef struct {
  const char *prefix;
  bool hex;
  Printed *operands;
} Print;

static void append_element(Text *line, const Printed *printed, bool hex, uint64_t bits) {
  if (printed->is_pointer) text_format(line, "0x%" PRIx64, bits);
  else if (hex) text_format(line, "0x%0*" PRIx64, printed->width / 4, bits);
  else if (data_is_float(printed->type))
    text_format(line, "%f", data_to_double(printed->type, bits));
  else if (printed->is_signed && printed->width > 1)
    text_format(line, "%" PRId64, sign_extend(bits, printed->width));
  else text_format(line, "%" PRIu64, bits);
}

static bool run_print(Interpreter *in, const Step *step) {
  const Print *print = step->plan;
  const uint32_t *id = in->worker->program;
  Arena arena = {0};
  Text text = {.arena = &arena};
  const char *program =
      arena_format(&arena, "pid (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", id[0], id[1], id[2]);
  if (step->operands.count == 0) text_format(&text, "%s%s\n", program, print->prefix);
  for (int i = 0; i < step->operands.count; i++) {
    const Tensor *values = operand(in, step, i);
    for (int64_t j = 0; j < values->count; j++) {
      text_format(&text, "%s idx (", program);
      append_index(&text, &print->operands[i].shape, j, true);
      text_format(&text, ")%s", print->prefix);
      if (step->operands.count > 1) text_format(&text, "(operand %d) ", i);
      append_element(&text, &print->operands[i], print->hex, values->at[j]);
      text_append(&text, "\n", 1);
    }
  }
  worker_print(in->worker, text.at, text.length);
  arena_free(&arena);
  return true;
}

static void decode_print(Decoder *decoder, Step *step) {
  Op op = step->op;
  Print print = {tt_print_prefix(op), tt_print_hex(op),
                 NEW(decoder->arena, Printed, step->operands.count)};
  for (int i = 0; i < step->operands.count; i++) {
    Type type = operand_type(op, i);
    print.operands[i] =
        (Printed){shape_of(type), data_type_of(type), ref_element_width(type),
                  attr_int_item(tt_print_is_signed(op), i) != 0, type_holds_pointers(type)};
  }
  step->plan = arena_copy(decoder->arena, &print, 1, sizeof print);
  step->run = run_print;
}

typedef struct {
  const char *complaint;
  Shape shape;
} Claim;

static bool run_claim(Interpreter *in, const Step *step) {
  const Claim *claim = step->plan;
  const Tensor *holds = operand(in, step, 0);
  for (int64_t i = 0; i < holds->count; i++) {
    if (holds->at[i]) continue;
    Fault *fault = &in->worker->fault;
    if (claim->shape.rank == 0) return fault_set(fault, FAULT_ASSERT, "%s", claim->complaint);
    return fault_set(fault, FAULT_ASSERT, "%s, at element %s", claim->complaint,
                     ref_index_text(in->arena, &claim->shape, i));
  }
  return true;
}

static void decode_claim(Decoder *decoder, Step *step, const char *message) {
  Claim claim = {"an assumption is false", shape_of(operand_type(step->op, 0))};
  if (message) claim.complaint = arena_format(decoder->arena, "assertion failed: %s", message);
  step->plan = arena_copy(decoder->arena, &claim, 1, sizeof claim);
  step->run = run_claim;
}

void ref_decode_report(Decoder *decoder, Step *step) {
  switch (step->kind) {
  case OP_TT_PRINT: decode_print(decoder, step); break;
  case OP_TT_ASSERT: decode_claim(decoder, step, tt_assert_message(step->op)); break;
  case OP_CF_ASSERT: decode_claim(decoder, step, cf_assert_msg(step->op)); break;
  case OP_LLVM_INTR_ASSUME: decode_claim(decoder, step, NULL); break;
  default: break;
  }
}
