// Turns given arguments into values and buffers, and generates those that were not given.
//
// Generated integers are all alike, because most are sizes and strides: with M = N = K = stride,
// every matrix is dense and no two rows overlap.
#include "exec/launch/binder.h"

#include "utils/bits.h"
#include "utils/platform.h"

#include <inttypes.h>

enum {
  GENERATED_GRID = 2,
  GENERATED_HINTED = 128, // a common tile size
  GENERATED_PLAIN = 37,   // odd, so that masks matter, and small enough to bound nested loops
  VARIED_GRID = 4,
  VARIED_SIZES = 7, // a prime, so that this many neighbours all differ
};
static const char GENERATED_FLOAT[] = "0.75";

// Buffers

// PTX does not say what a pointer points to, so the file does.
static DataType type_of_array(const Array *array) {
  static const DataType INTEGERS[] = {DATA_I8, DATA_I16, DATA_I32, DATA_I64, DATA_I64};
  static const DataType FLOATS[] = {DATA_E5M2, DATA_F16, DATA_F32, DATA_F64, DATA_F64};
  return (array->kind == 'f' ? FLOATS : INTEGERS)[floor_log2((uint64_t)array->item_bytes)];
}

// Bytes may hold anything, and unsigned integers may hold the bits of floats.
static bool is_misread(const Array *array, DataType type) {
  DataType stored = type_of_array(array);
  if (array->item_bytes == 1 || type == DATA_I8) return false;
  if (array->kind == 'f') return data_is_float(type) && type != stored;
  return array->item_bytes != data_bytes(type) && !(array->kind == 'u' && data_is_float(type));
}

static void check_type(const Binder *binder, const char *path, const Array *array, DataType type) {
  if (binder->signature->widths_only || !is_misread(array, type)) return;
  PUSH(binder->arena, binder->inputs->warnings,
       arena_format(binder->arena, "%s holds %s, but the kernel reads its bytes as %s", path,
                    data_name(type_of_array(array)), data_name(type)));
}

static const Input *load_file(const Binder *binder, const char *path, const Parameter *parameter) {
  Arena *arena = binder->arena;
  Input input = {
      .file_name = path_name(path), .path = path, .identity = path_identity(arena, path, stdin)};
  FOR_EACH (known, binder->inputs->buffers)
    if (known->identity && input.identity && !strcmp(known->identity, input.identity)) return known;
  if (!npy_read(arena, path, &input.array, binder->error)) return NULL;
  uint64_t size = input.array.count * (uint64_t)input.array.item_bytes;
  DataType type = binder->signature->widths_only ? type_of_array(&input.array) : parameter->type;
  input.buffer = memory_add(binder->memory, input.file_name, type, size);
  if (!input.buffer) {
    error_set(binder->error, "%s: cannot allocate %" PRIu64 " bytes", path, size);
    return NULL;
  }
  memcpy(input.buffer->bytes, input.array.data, size);
  PUSH(arena, binder->inputs->buffers, input);
  return &LAST(binder->inputs->buffers);
}

static bool bind_file(const Binder *binder, const GivenArgument *given, const Parameter *parameter,
                      Argument *argument) {
  const Input *input = load_file(binder, given->text, parameter);
  if (!input) return fail(binder->error, "%s.file: %s", given->field, binder->error->message);
  check_type(binder, given->text, &input->array, parameter->type);
  if ((uint64_t)given->offset > input->array.count)
    return fail(binder->error,
                "%s.offset: %" PRId64 " is past the end of %s (%" PRIu64 " elements)", given->field,
                given->offset, input->file_name, input->array.count);
  argument->bits = input->buffer->address + (uint64_t)(given->offset * input->array.item_bytes);
  return true;
}

static bool is_wild(const Binder *binder, const Parameter *parameter) {
  return parameter->role == ROLE_DATA && binder->request->values != CONTENTS_RANDOM;
}

static bool bind_generated_buffer(const Binder *binder, const GivenArgument *given, int index,
                                  Argument *argument) {
  const Parameter *parameter = &binder->signature->at[index];
  DataType type = parameter->type;
  if (given->kind == GIVEN_TYPE) data_from_name(given->text, &type);
  Contents contents = is_wild(binder, parameter) ? binder->request->values : parameter->contents;
  if (given->kind == GIVEN_ZEROS) contents = CONTENTS_ZEROS;
  Buffer *buffer = memory_add_generated(binder->memory, parameter_name(binder, index), type,
                                        contents, binder->request->seed);
  if (!buffer) return fail(binder->error, "%s: cannot reserve address space", given->field);
  Input input = {.buffer = buffer, .file_name = arena_format(binder->arena, "arg%d.npy", index)};
  PUSH(binder->arena, binder->inputs->buffers, input);
  argument->bits = buffer->address;
  return true;
}

static Descriptor generated_descriptor(int rank) {
  Descriptor descriptor = {.rank = rank};
  int64_t stride = 1;
  for (int d = rank - 1; d >= 0; d--) {
    descriptor.shape[d] = d >= rank - 2 ? GENERATED_HINTED : GENERATED_GRID;
    descriptor.strides[d] = stride;
    stride *= descriptor.shape[d];
  }
  return descriptor;
}

// The front end follows a descriptor with its shape and strides, as parameters of their own.
// `index` is the descriptor's last.
static void echo_descriptor(const Binder *binder, int index, const Descriptor *descriptor,
                            GivenArgument *by_parameter) {
  int rank = descriptor->rank;
  if (index + 2 * rank >= binder->signature->count) return;
  for (int i = 0; i < 2 * rank; i++) {
    const Parameter *next = &binder->signature->at[index + 1 + i];
    if (next->kind != PARAMETER_SCALAR || next->type != (i < rank ? DATA_I32 : DATA_I64)) return;
  }
  for (int i = 0; i < 2 * rank; i++) {
    GivenArgument *next = &by_parameter[index + 1 + i];
    if (next->kind != GIVEN_NOTHING) continue;
    next->kind = GIVEN_NUMBER;
    next->text = arena_format(binder->arena, "%" PRId64,
                              i < rank ? descriptor->shape[i] : descriptor->strides[i - rank]);
  }
}

static bool bind_buffer(const Binder *binder, GivenArgument *by_parameter, int index,
                        Argument *argument) {
  const Parameter *parameter = &binder->signature->at[index];
  const GivenArgument *given = &by_parameter[index];
  bool wants_descriptor = parameter->kind == PARAMETER_DESCRIPTOR;
  argument->descriptor = given->descriptor;
  if (wants_descriptor && given->kind != GIVEN_FILE)
    argument->descriptor = generated_descriptor(parameter->rank);
  int rank = argument->descriptor.rank;
  argument->kind = rank > 0 ? PARAMETER_DESCRIPTOR : PARAMETER_POINTER;
  if (wants_descriptor && rank != parameter->rank)
    return fail(binder->error, "%s.descriptor: %s is a tensor descriptor, and needs one of rank %d",
                given->field, parameter_name(binder, index), parameter->rank);
  if (!wants_descriptor && rank > 0 && !binder->descriptors_are_spread)
    return fail(binder->error, "%s.descriptor: %s is not a tensor descriptor", given->field,
                parameter_name(binder, index));
  echo_descriptor(binder, index + span_of(binder, given) - 1, &argument->descriptor, by_parameter);
  return given->kind == GIVEN_FILE ? bind_file(binder, given, parameter, argument)
                                   : bind_generated_buffer(binder, given, index, argument);
}

// Scalars

static int place_of(const Binder *binder, const Parameter *parameter) {
  return (int)(parameter - binder->signature->at) + 1;
}

// Loops of few trips, and sizes that cannot stand in for each other.
static int64_t varied_size(const Binder *binder, const Parameter *parameter, int64_t step) {
  uint64_t place = (uint64_t)place_of(binder, parameter);
  return step * (int64_t)(1 + place * binder->request->seed % VARIED_SIZES);
}

static const char *generated_number(const Binder *binder, const Parameter *parameter) {
  bool is_negated = place_of(binder, parameter) == binder->request->negated;
  const char *sign = is_negated ? "-" : "";
  if (data_is_float(parameter->type))
    return arena_format(binder->arena, "%s%s", sign, GENERATED_FLOAT);
  if (parameter->type == DATA_I1) return is_negated ? "false" : "true";
  int64_t step = MAX((int64_t)parameter->divisibility, MAX(parameter->needed_multiple, 1));
  // PTX has lost its hints, but its code still relies on them.
  bool hinted = step > 1 || binder->signature->widths_only;
  int64_t size = hinted && parameter->type != DATA_I8 ? GENERATED_HINTED : GENERATED_PLAIN;
  if (binder->request->is_varied && !parameter->needed_multiple)
    size = varied_size(binder, parameter, step);
  bool fits = (uint64_t)round_up(size, step) <= low_mask(data_width(parameter->type) - 1);
  return arena_format(binder->arena, "%s%" PRId64, sign, fits ? round_up(size, step) : 0);
}

static uint64_t wild_number(const Binder *binder, const Parameter *parameter) {
  uint64_t place = hash_combine(0, (uint64_t)place_of(binder, parameter));
  uint64_t random = hash_combine(hash_combine(place, binder->request->seed), place);
  uint64_t bits = contents_element(binder->request->values, parameter->type, random);
  uint64_t step = data_is_float(parameter->type) ? 1 : MAX(parameter->divisibility, 1);
  return bits * step & low_mask(data_width(parameter->type));
}

static bool bind_scalar(const Binder *binder, const GivenArgument *given,
                        const Parameter *parameter, Argument *argument) {
  if (given->kind != GIVEN_NUMBER && is_wild(binder, parameter)) {
    argument->bits = wild_number(binder, parameter);
    return true;
  }
  const char *text =
      given->kind == GIVEN_NUMBER ? given->text : generated_number(binder, parameter);
  DataType type = parameter->type;
  return data_parse(type, text, &argument->bits, binder->error) ||
         fail(binder->error, "%s: %s", given->field, binder->error->message);
}

// Code may rely on a hint. The run goes ahead, so that a sanitizer can show where it does.
static void check_hint(const Binder *binder, const GivenArgument *given, int index,
                       const Argument *argument) {
  const Parameter *parameter = &binder->signature->at[index];
  uint64_t step = parameter->divisibility;
  bool is_scalar = argument->kind == PARAMETER_SCALAR;
  if (step < 2 || (is_scalar && data_is_float(parameter->type))) return;
  bool holds = is_scalar
                   ? sign_extend(argument->bits, data_width(parameter->type)) % (int64_t)step == 0
                   : argument->bits % MIN(step, BUFFER_ALIGNMENT) == 0;
  if (holds) return;
  PUSH(binder->arena, binder->inputs->warnings,
       arena_format(binder->arena,
                    "%s: %s is not a multiple of %" PRIu64
                    ", the tt.divisibility of %s, so compiled code may go wrong",
                    given->field, is_scalar ? given->text : "the address", step,
                    parameter_name(binder, index)));
}

static bool bind_argument(const Binder *binder, GivenArgument *by_parameter, int index,
                          Argument *argument) {
  const Parameter *parameter = &binder->signature->at[index];
  GivenArgument *given = &by_parameter[index];
  const char *name = parameter_name(binder, index);
  if (!given->field) given->field = name;
  bool is_scalar = parameter->kind == PARAMETER_SCALAR;
  bool as_scalar = given->kind == GIVEN_NOTHING ? is_scalar : given->kind == GIVEN_NUMBER;
  if (as_scalar && parameter->kind == PARAMETER_POINTER && strcmp(given->text, "0") == 0)
    return true; // a null pointer
  if (as_scalar && !is_scalar)
    return fail(binder->error, "%s: %s takes a buffer, not '%s'", given->field, name, given->text);
  if (!as_scalar && is_scalar && !(binder->signature->widths_only && parameter->type == DATA_I64))
    return fail(binder->error, "%s: %s takes a scalar (%s), not a buffer", given->field, name,
                data_name(parameter->type));
  bool is_generated = given->kind == GIVEN_NOTHING || given->kind == GIVEN_TYPE;
  binder->inputs->is_path_guessed |= is_generated && parameter->role != ROLE_DATA;
  bool bound = as_scalar ? bind_scalar(binder, given, parameter, argument)
                         : bind_buffer(binder, by_parameter, index, argument);
  if (bound) check_hint(binder, given, index, argument);
  return bound;
}

static void choose_grid(const InputRequest *request, const Signature *signature, uint32_t *grid) {
  for (int axis = 0; axis < 3; axis++) {
    grid[axis] = signature->uses_axis[axis] ? GENERATED_GRID : 1;
    if (request->is_varied && axis == 0 && grid[axis] > 1) grid[axis] = VARIED_GRID;
    if (request->file) grid[axis] = request->file->grid[axis];
    if (request->grid) grid[axis] = request->grid[axis];
  }
}

bool bind_inputs(Arena *arena, const InputRequest *request, const Signature *signature,
                 Launch *launch, Inputs *inputs, Error *error) {
  Binder binder = {arena, request, signature, launch->memory, inputs, error};
  *inputs = (Inputs){0};
  GivenArgument *by_parameter = NEW(arena, GivenArgument, signature->count);
  if (!place_given_arguments(&binder, by_parameter)) return false;
  launch->has_rounding_flags = binder.has_rounding_flags;
  choose_grid(request, signature, launch->grid);
  for (int axis = 0; axis < 3; axis++)
    inputs->is_path_guessed |= signature->uses_axis[axis] && !request->file && !request->grid;
  launch->arguments = NEW(arena, Argument, signature->count);
  launch->argument_count = 0;
  for (int i = 0; i < signature->count; i += span_of(&binder, &by_parameter[i]))
    if (!bind_argument(&binder, by_parameter, i, &launch->arguments[launch->argument_count++]))
      return false;
  return true;
}

bool gives_arguments(const InputRequest *request) {
  return request->file || request->settings.count;
}

void restore_inputs(const Inputs *inputs) {
  FOR_EACH (input, inputs->buffers) {
    if (input->path) memcpy(input->buffer->bytes, input->array.data, input->buffer->size);
    else buffer_regenerate(input->buffer);
  }
}
