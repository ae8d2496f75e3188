// Matches given arguments with parameters, and generates those that were not given.
//
// Generated integers are all alike, because most are sizes and strides: with M = N = K = stride,
// every matrix is dense and no two rows overlap.
#include "exec/launch/inputs.h"

#include "utils/bits.h"
#include "utils/platform.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
  GENERATED_GRID = 2,
  GENERATED_HINTED = 128, // a common tile size
  GENERATED_PLAIN = 37,   // odd, so that masks matter, and small enough to bound nested loops
  VARIED_GRID = 4,
  VARIED_SIZES = 7, // a prime, so that this many neighbours all differ
};
static const char GENERATED_FLOAT[] = "0.75";

typedef struct {
  Arena *arena;
  const InputRequest *request;
  const Signature *signature;
  Memory *memory;
  Inputs *inputs;
  Error *error;
  bool descriptors_are_spread; // over several parameters each, as the compiler leaves them
  bool has_rounding_flags;     // see Launch
} Binder;

static bool has_suffix(const char *text, const char *suffix) {
  return strlen(text) >= strlen(suffix) && strcmp(strchr(text, 0) - strlen(suffix), suffix) == 0;
}

static const char *parameter_name(const Binder *binder, int index) {
  const char *name = binder->signature->at[index].name;
  return name ? name : arena_format(binder->arena, "arg%d", index);
}

// -1 if there is none.
static int find_parameter(const Binder *binder, const char *key) {
  for (int i = 0; i < binder->signature->count; i++)
    if (strcmp(key, parameter_name(binder, i)) == 0) return i;
  const char *digits = strncmp(key, "arg", strlen("arg")) == 0 ? key + strlen("arg") : key;
  char *end;
  int64_t index = strtoll(digits, &end, 10);
  return end != digits && !*end && index >= 0 && index < binder->signature->count ? (int)index : -1;
}

static bool fail_unknown_parameter(const Binder *binder, const char *field) {
  error_set(binder->error, "%s: %s has no such parameter; it has %d", field,
            binder->signature->kernel, binder->signature->count);
  for (int i = 0; i < binder->signature->count; i++)
    error_set(binder->error, "%s%s %s", binder->error->message, i ? "," : ":",
              parameter_name(binder, i));
  return false;
}

static bool apply_setting(const Binder *binder, const char *setting, GivenArgument *by_parameter) {
  const char *field = arena_format(binder->arena, "--arg %s", setting);
  const char *equals = strchr(setting, '=');
  if (!equals) return fail(binder->error, "%s: expected NAME=VALUE", field);
  int index = find_parameter(binder, arena_string(binder->arena, setting, equals - setting));
  if (index < 0) return fail_unknown_parameter(binder, field);
  GivenArgument given = {.kind = GIVEN_NUMBER, .field = field, .text = equals + 1};
  DataType type;
  if (has_suffix(given.text, ".npy")) given.kind = GIVEN_FILE;
  if (strcmp(given.text, "zeros") == 0) given.kind = GIVEN_ZEROS;
  if (data_from_name(given.text, &type)) given.kind = GIVEN_TYPE;
  by_parameter[index] = given;
  return true;
}

// How many parameters an argument fills.
static int span_of(const Binder *binder, const GivenArgument *given) {
  int rank = given->descriptor.rank;
  return binder->descriptors_are_spread && rank > 0 ? 2 * rank + 2 + binder->has_rounding_flags : 1;
}

// Returns how many parameters the file's arguments cover.
static int place_arguments(const Binder *binder, bool with_echoes, GivenArgument *by_parameter) {
  const LaunchFile *file = binder->request->file;
  int filled = 0;
  memset(by_parameter, 0, (size_t)binder->signature->count * sizeof *by_parameter);
  for (int i = 0; i < file->argument_count; i++) {
    const GivenArgument *given = &file->arguments[i];
    if (filled < binder->signature->count) by_parameter[filled] = *given;
    filled += span_of(binder, given) + (with_echoes ? 0 : 2 * given->descriptor.rank);
  }
  return filled;
}

// Whether the parameters from `index` on are a base, a shape, strides and a padding.
static bool is_spread_descriptor(const Signature *signature, int index, int rank) {
  if (index + 2 * rank + 1 >= signature->count) return false;
  for (int i = 1; i <= 2 * rank + 1; i++) {
    const Parameter *next = &signature->at[index + i];
    if (next->kind != PARAMETER_SCALAR || (next->type == DATA_I64) != (i <= 2 * rank)) return false;
  }
  return true;
}

// A count alone would mislead where a descriptor stands for several parameters.
static bool explain_mismatch(const Binder *binder, int wanted_descriptors) {
  const LaunchFile *file = binder->request->file;
  const Signature *signature = binder->signature;
  int given_descriptors = 0;
  int echoes = 0;
  for (int i = 0; i < file->argument_count; i++) {
    int rank = file->arguments[i].descriptor.rank;
    bool is_first = rank > 0 && given_descriptors++ == 0;
    if (is_first && !wanted_descriptors && i < signature->count &&
        !is_spread_descriptor(signature, i, rank))
      return fail(binder->error, "%s.descriptor: %s is not a tensor descriptor",
                  file->arguments[i].field, parameter_name(binder, i));
    echoes += 2 * rank;
  }
  if (wanted_descriptors && given_descriptors != wanted_descriptors)
    return fail(binder->error,
                "%s: args: %s takes %d tensor descriptors, but %d entries have a \"descriptor\"",
                file->path, signature->kernel, wanted_descriptors, given_descriptors);
  int wanted = signature->count - (wanted_descriptors ? 0 : echoes + given_descriptors);
  const char *without =
      echoes && wanted > echoes
          ? arena_format(binder->arena, " (%d without each descriptor's shape and strides)",
                         wanted - echoes)
          : "";
  return fail(binder->error, "%s: args: %s takes %d arguments%s, but there are %d", file->path,
              signature->kernel, wanted, without, file->argument_count);
}

static bool has_flags_for_count(const Binder *binder, GivenArgument *by_parameter) {
  const Signature *signature = binder->signature;
  if (place_arguments(binder, true, by_parameter) != signature->count &&
      place_arguments(binder, false, by_parameter) != signature->count)
    return false;
  for (int i = 0; i < signature->count; i++) {
    if (!by_parameter[i].descriptor.rank) continue;
    DataType last = signature->at[i + span_of(binder, &by_parameter[i]) - 1].type;
    if (data_bytes(last) > 1) return false;
  }
  return true;
}

// The count shows whether descriptors are spread, and whether the file leaves out their echoes.
static bool place_file_arguments(Binder *binder, GivenArgument *by_parameter) {
  const Signature *signature = binder->signature;
  int descriptors = 0;
  FOR_EACH (parameter, *signature) descriptors += parameter->kind == PARAMETER_DESCRIPTOR;
  bool may_be_spread = descriptors == 0;
  for (int spread = 0; spread <= may_be_spread; spread++) {
    binder->descriptors_are_spread = spread;
    if (place_arguments(binder, true, by_parameter) == signature->count) return true;
    if (spread == may_be_spread && place_arguments(binder, false, by_parameter) == signature->count)
      return true;
  }
  binder->has_rounding_flags = may_be_spread;
  if (may_be_spread && has_flags_for_count(binder, by_parameter)) return true;
  return explain_mismatch(binder, descriptors);
}

// Buffers

// PTX does not say what a pointer points to, so the file does.
static DataType type_of_array(const Array *array) {
  static const DataType INTEGERS[] = {DATA_I8, DATA_I16, DATA_I32, DATA_I64, DATA_I64};
  static const DataType FLOATS[] = {DATA_E5M2, DATA_F16, DATA_F32, DATA_F64, DATA_F64};
  return (array->kind == 'f' ? FLOATS : INTEGERS)[floor_log2((uint64_t)array->item_bytes)];
}

static const Input *load_file(const Binder *binder, const char *path, const Parameter *parameter) {
  Arena *arena = binder->arena;
  const char *directory = path_resolve(arena, path_directory(arena, path));
  Input input = {.file_name = path_name(path)};
  input.path = directory ? path_join(arena, directory, input.file_name) : path;
  FOR_EACH (known, binder->inputs->buffers)
    if (known->path && strcmp(known->path, input.path) == 0) return known;
  if (!npy_read(arena, path, &input.array, binder->error)) return NULL;
  uint64_t size = input.array.count * (uint64_t)input.array.item_bytes;
  DataType stored = type_of_array(&input.array);
  DataType type = binder->signature->widths_only ? stored : parameter->type;
  if (input.array.kind == 'f' && data_is_float(type) && type != stored && stored != DATA_E5M2)
    PUSH(arena, binder->inputs->warnings,
         arena_format(arena, "%s holds %s, but the kernel reads its bytes as %s", path,
                      data_name(stored), data_name(type)));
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
  if ((uint64_t)given->offset > input->array.count)
    return fail(binder->error,
                "%s.offset: %" PRId64 " is past the end of %s (%" PRIu64 " elements)", given->field,
                given->offset, input->file_name, input->array.count);
  argument->bits = input->buffer->address + (uint64_t)(given->offset * input->array.item_bytes);
  return true;
}

static bool is_wild(const Binder *binder, const Parameter *parameter) {
  return parameter->is_data && binder->request->values != CONTENTS_RANDOM;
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

// Loops of few trips, and sizes that cannot stand in for each other.
static int64_t varied_size(const Binder *binder, const Parameter *parameter, int64_t step) {
  uint64_t place = (uint64_t)(parameter - binder->signature->at) + 1;
  return step * (int64_t)(1 + place * binder->request->seed % VARIED_SIZES);
}

static const char *generated_number(const Binder *binder, const Parameter *parameter) {
  if (data_is_float(parameter->type)) return GENERATED_FLOAT;
  if (parameter->type == DATA_I1) return "true";
  int64_t step = MAX((int64_t)parameter->divisibility, MAX(parameter->needed_multiple, 1));
  // PTX has lost its hints, but its code still relies on them.
  bool hinted = step > 1 || binder->signature->widths_only;
  int64_t size = hinted && parameter->type != DATA_I8 ? GENERATED_HINTED : GENERATED_PLAIN;
  if (binder->request->is_varied && !parameter->needed_multiple)
    size = varied_size(binder, parameter, step);
  bool fits = (uint64_t)round_up(size, step) <= low_mask(data_width(parameter->type) - 1);
  return arena_format(binder->arena, "%" PRId64, fits ? round_up(size, step) : 0);
}

static uint64_t wild_number(const Binder *binder, const Parameter *parameter) {
  uint64_t place = hash_combine(0, (uint64_t)(parameter - binder->signature->at) + 1);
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
  if (request->file && !place_file_arguments(&binder, by_parameter)) return false;
  FOR_EACH (setting, request->settings)
    if (!apply_setting(&binder, *setting, by_parameter)) return false;
  launch->has_rounding_flags = binder.has_rounding_flags;
  choose_grid(request, signature, launch->grid);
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

static const char *portable_setting(const Binder *binder, const char *setting) {
  const char *equals = strchr(setting, '=');
  int index = find_parameter(binder, arena_string(binder->arena, setting, equals - setting));
  const char *path = has_suffix(equals, ".npy") ? path_resolve(binder->arena, equals + 1) : NULL;
  return index < 0 ? setting
                   : arena_format(binder->arena, "%d=%s", index, path ? path : equals + 1);
}

InputRequest portable_request(Arena *arena, const InputRequest *request,
                              const Signature *signature) {
  InputRequest portable = *request;
  portable.settings = (Strings){0};
  FOR_EACH (setting, request->settings)
    PUSH(arena, portable.settings,
         portable_setting(&(Binder){arena, request, signature}, *setting));
  if (!request->file) return portable;
  LaunchFile *file = NEW(arena, LaunchFile, 1);
  *file = *request->file;
  file->path = path_resolve(arena, file->path);
  if (file->path) portable.file = file;
  return portable;
}

void restore_inputs(const Inputs *inputs) {
  FOR_EACH (input, inputs->buffers) {
    if (input->path) memcpy(input->buffer->bytes, input->array.data, input->buffer->size);
    else buffer_regenerate(input->buffer);
  }
}
