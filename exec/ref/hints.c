// Checks what a kernel promises the compiler about its values, with the meaning that Triton gives
// the promises. Each has a number for each dimension, and cuts that dimension into aligned groups:
//
//   tt.contiguity = 4     [8, 9, 10, 11, 32, 33, 34, 35]   each group counts up by one element
//   tt.constancy = 4      [8, 8, 8, 8, 3, 3, 3, 3]         each group repeats one value
//   tt.divisibility = 8   [8, 9, 10, 11, 32, 33, 34, 35]   each contiguous group starts at a
//   multiple
//
// Without a contiguity hint, the groups of the last are the longest that the values have.
//
// Triton's tutorials and torch.compile's templates send the rows of a tile that lie past a matrix's
// edge back to row 0, as in [96, 97, 0, 1], and still give these hints. No vector crosses that
// edge, since the matrix's rows are no better aligned than it is, so the hints hold only up to
// there.
#include "dialects/hints.h"
#include "exec/ref/doubt.h"

#include <inttypes.h>
#include <mlir-c/BuiltinAttributes.h>

typedef enum { CONTIGUITY, CONSTANCY, DIVISIBILITY, HINT_COUNT } HintKind;

static const struct {
  const char *attribute, *function;
} HINTS[HINT_COUNT] = {{"tt.contiguity", "tl.max_contiguous"},
                       {"tt.constancy", "tl.max_constancy"},
                       {"tt.divisibility", "tl.multiple_of"}};

typedef struct {
  Shape shape;
  DataType type;
  bool is_pointer, may_pass_edge;
  uint64_t unit;                       // between contiguous elements
  int64_t hints[HINT_COUNT][MAX_RANK]; // powers of two; 0 where there is none
  int parameter;                       // its index, if it is one; else -1
} Promise;

enum { VALUE, MASK }; // The mask is that of a load which leaves the other elements undefined.

typedef struct {
  const Promise *promise;
  const Tensor *values, *mask;
  int64_t count; // of the elements that the hints are about
} Check;

static bool is_defined(const Check *check, int64_t i) {
  return (!check->mask || check->mask->at[i]) && radius_in_place(doubt_at(check->values, i)) == 0;
}

static int64_t stride_of(const Shape *shape, int dim) {
  int64_t stride = 1;
  for (int d = dim + 1; d < shape->rank; d++) stride *= shape->size[d];
  return stride;
}

// The first element that is not `step` past its neighbour in the same group; -1 if there is none.
static int64_t find_break(const Check *check, int dim, int64_t length, uint64_t step) {
  const Shape *shape = &check->promise->shape;
  const uint64_t *at = check->values->at;
  uint64_t bits = low_mask(data_width(check->promise->type));
  int64_t stride = stride_of(shape, dim);
  if (length < 2 || stride < 1) return -1;
  for (int64_t before = 0; before + stride < check->count; before++) {
    int64_t i = before + stride;
    if (i / stride % shape->size[dim] % length && ((at[i] - at[before] - step) & bits) &&
        is_defined(check, i) && is_defined(check, before))
      return i;
  }
  return -1;
}

static const char *value_text(Arena *arena, const Check *check, int64_t i) {
  uint64_t bits = check->values->at[i];
  return check->promise->is_pointer
             ? arena_format(arena, "0x%" PRIx64, bits)
             : arena_format(arena, "%s", data_text(check->promise->type, bits).at);
}

static bool break_promise(Interpreter *in, const Check *check, HintKind kind, int64_t number,
                          int64_t i, const char *neighbour) {
  const Promise *promise = check->promise;
  const char *subject = "the value";
  if (promise->shape.rank > 0)
    subject = arena_format(in->arena, "element %s", ref_index_text(in->arena, &promise->shape, i));
  else if (promise->parameter >= 0)
    subject = arena_format(in->arena, "argument %d", promise->parameter);
  return fault_set(&in->worker->fault, FAULT_HINT,
                   "the hint %s = %" PRId64 " (%s) is false: %s is %s%s", HINTS[kind].attribute,
                   number, HINTS[kind].function, subject, value_text(in->arena, check, i),
                   neighbour);
}

static bool check_groups(Interpreter *in, const Check *check, HintKind kind) {
  const Promise *promise = check->promise;
  for (int dim = 0; dim < promise->shape.rank; dim++) {
    int64_t length = promise->hints[kind][dim];
    int64_t i = find_break(check, dim, length, kind == CONTIGUITY ? promise->unit : 0);
    if (i < 0) continue;
    const char *neighbour = value_text(in->arena, check, i - stride_of(&promise->shape, dim));
    return break_promise(in, check, kind, length, i,
                         arena_format(in->arena, ", and follows %s", neighbour));
  }
  return true;
}

static int64_t group_length(const Check *check, int dim) {
  const Promise *promise = check->promise;
  int64_t length = promise->hints[CONTIGUITY][dim];
  if (length) return length;
  for (length = promise->shape.size[dim]; find_break(check, dim, length, promise->unit) >= 0;)
    length /= 2;
  return length;
}

// Kernels write tl.multiple_of(x, (16, 16)) for rows that start at multiples of 16. So only an
// element that starts a group in every dimension is held to the hint.
static bool check_multiples(Interpreter *in, const Check *check) {
  const Promise *promise = check->promise;
  int64_t multiple = 0;
  for (int dim = 0; dim < MAX(promise->shape.rank, 1); dim++)
    multiple = MAX(multiple, promise->hints[DIVISIBILITY][dim]);
  if (multiple < 2) return true;
  int64_t within = 0; // Sizes are powers of two, so a place in a group is some bits of the index.
  for (int dim = 0; dim < promise->shape.rank; dim++)
    within |= (MIN(group_length(check, dim), promise->shape.size[dim]) - 1) *
              stride_of(&promise->shape, dim);
  // Where a buffer lies beyond its alignment is our choice, not the kernel's.
  int64_t checked = promise->is_pointer ? MIN(multiple, BUFFER_ALIGNMENT) : multiple;
  for (int64_t i = 0; i < check->count; i++)
    if (!(i & within) && check->values->at[i] % (uint64_t)checked && is_defined(check, i))
      return break_promise(in, check, DIVISIBILITY, multiple, i, "");
  return true;
}

static bool run_check(Interpreter *in, const Step *step) {
  Check check = {step->plan, operand(in, step, VALUE), operand(in, step, MASK), .count = 1};
  while (check.count < check.values->count &&
         (check.values->at[check.count] || !check.promise->may_pass_edge))
    check.count++;
  return in->launch->ignores_hints ||
         (check_groups(in, &check, CONTIGUITY) && check_groups(in, &check, CONSTANCY) &&
          check_multiples(in, &check));
}

// Decoding

// Only the powers of two in a hint mean anything to a compiler.
static int64_t hinted_number(Attr hint, int dim) {
  int64_t number = attr_int_or(attr_uniform_value(hint), 0);
  if (exists(hint) && mlirAttributeIsADenseIntElements(hint) &&
      rank_of(mlirAttributeGetType(hint)) == 1 && dim < mlirElementsAttrGetNumElements(hint))
    number = attr_int_or(mlirElementsAttrGetValue(hint, 1, &(uint64_t){dim}), 0);
  return number > 0 ? number & -number : 0;
}

static Op holder_of(Value value) {
  return exists(defining_op(value)) ? defining_op(value) : block_parent(value_block(value));
}

int64_t ref_largest_hint(Value value) {
  int64_t largest = 0;
  for (HintKind kind = 0; kind < HINT_COUNT; kind++) {
    Attr hint = hint_on(value, HINTS[kind].attribute);
    for (int dim = 0; exists(hint) && dim < MAX(rank_of(type_of(value)), 1); dim++)
      largest = MAX(largest, hinted_number(hint, dim));
  }
  return largest;
}

static bool only_indexes_tiles(Value value) {
  FOR_USES (use, value) {
    Op user = use_op(use);
    bool only_moves = op_kind(user) == OP_ARITH_EXTSI || op_kind(user) == OP_TTG_CONVERT_LAYOUT;
    if (only_moves ? !only_indexes_tiles(op_result(user, 0)) : op_kind(user) != OP_TT_EXPAND_DIMS)
      return false;
  }
  return true;
}

static bool may_pass_edge(Value value, Op holder) {
  return (op_kind(holder) == OP_ARITH_REMSI || op_kind(holder) == OP_ARITH_SELECT) &&
         rank_of(type_of(value)) == 1 && only_indexes_tiles(value);
}

static Promise read_promise(Value value) {
  Type type = type_of(value);
  Op holder = holder_of(value);
  bool is_pointer = type_holds_pointers(type);
  Promise promise = {shape_of(type),
                     data_type_of(type),
                     is_pointer,
                     may_pass_edge(value, holder),
                     is_pointer ? (uint64_t)data_bytes(data_type_of(pointee_type(type))) : 1,
                     .parameter = op_kind(holder) == OP_TT_FUNC ? value_index(value) : -1};
  for (HintKind kind = 0; kind < HINT_COUNT; kind++) {
    if (kind != CONSTANCY && data_is_float(promise.type)) continue;
    Attr hint = hint_on(value, HINTS[kind].attribute);
    for (int dim = 0; dim < MAX(promise.shape.rank, 1); dim++)
      promise.hints[kind][dim] = hinted_number(hint, dim);
  }
  return promise;
}

void ref_decode_hints(Decoder *decoder, Values values, Code *code) {
  FOR_EACH (value, values) {
    Type type = type_of(*value);
    if (!is_used(*value) || ref_largest_hint(*value) < 2 || is_memdesc(type) ||
        !element_bits(type) || ref_word_count(type) != element_count(type))
      continue;
    Promise promise = read_promise(*value);
    Op load = defined_by(*value, OP_TT_LOAD);
    Value mask = exists(load) && !exists(tt_load_other(load)) ? tt_load_mask(load) : NO_VALUE;
    PUSH(decoder->arena, code->steps,
         (Step){.run = run_check,
                .plan = arena_copy(decoder->arena, &promise, 1, sizeof promise),
                .operands = ref_slots(decoder, VALUES(*value, mask)),
                .takes_unfinished = true,
                .op = holder_of(*value)});
  }
}
