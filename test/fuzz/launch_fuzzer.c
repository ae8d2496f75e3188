// The input is read as an array, as metadata and as a launch file.
#include "test/fuzz/fuzzer.h"
#include "utils/platform.h"

#include <stdlib.h>

const unsigned BYTE_MUTATIONS = 70;

static bool write_array(Arena *arena, const char *path, const Array *array, Error *error) {
  Text bytes = npy_bytes(arena, array);
  return write_file(path, bytes.at, bytes.length, error);
}

// An array that was read must come back the same from a file that we write.
static void try_array(Arena *arena, const char *path) {
  Array array;
  Array again;
  Error error;
  if (!npy_read(arena, path, &array, &error)) return;
  if (!write_array(arena, path, &array, &error) || !npy_read(arena, path, &again, &error) ||
      again.count != array.count ||
      memcmp(again.data, array.data, array.count * array.item_bytes) != 0)
    abort();
}

// Every file that it names stands for one small array. Each argument is bound to a
// parameter of its own kind, of a type that its position picks.
static void try_launch_file(Arena *arena, const char *path) {
  LaunchFile file;
  Error error;
  if (!read_launch_file(arena, path, &file, &error)) return;
  Signature signature = {"kernel", NEW(arena, Parameter, file.argument_count), file.argument_count};
  for (int i = 0; i < file.argument_count; i++) {
    GivenArgument *given = &file.arguments[i];
    int rank = given->descriptor.rank;
    ParameterKind kind = rank ? PARAMETER_DESCRIPTOR : PARAMETER_POINTER;
    if (given->kind == GIVEN_FILE) given->text = "array.npy";
    signature.at[i] = (Parameter){.kind = given->kind == GIVEN_FILE ? kind : PARAMETER_SCALAR,
                                  .type = (DATA_I32 + i) % DATA_TYPE_COUNT,
                                  .divisibility = i,
                                  .rank = rank};
  }
  TensorMap map = {.rank = 2, .element = MAP_F32, .box = {4, 4}};
  Launch launch = {.memory = memory_create(),
                   .metadata = {.tensor_maps = &map, .tensor_map_count = 1}};
  Inputs inputs;
  MachineArguments words;
  Fault fault;
  if (bind_inputs(arena, &(InputRequest){&file}, &signature, &launch, &inputs, &error))
    launch_machine_arguments(arena, &launch, &words, &fault);
  memory_destroy(launch.memory);
}

// Works in the current directory.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char PATH[] = "input";
  const uint8_t bytes[64] = {0};
  Array array = flat_array(DATA_F32, bytes, sizeof bytes / sizeof(float));
  Arena arena = {0};
  KernelMetadata metadata;
  int scratch_parameters;
  Error error;
  if (!path_is_file("array.npy") && !write_array(&arena, "array.npy", &array, &error)) abort();
  if (!write_file(PATH, data, size, &error)) abort();
  read_metadata(&arena, PATH, &metadata, &scratch_parameters, &error);
  try_launch_file(&arena, PATH);
  try_array(&arena, PATH);
  arena_free(&arena);
  return 0;
}
