// Finds the driver's calls at run time.
#include "exec/cuda/driver.h"

static LibraryFunction find_call(Library *library, const char *symbol, const char **missing) {
  LibraryFunction function = library_function(library, symbol);
  if (!function) *missing = symbol;
  return function;
}

bool driver_open(Driver *driver, Error *error) {
  Library *library = library_open(CUDA_DRIVER_LIBRARY, error);
  if (!library) return fail(error, "the NVIDIA driver is not installed (%s)", error->message);
  const char *missing = NULL;
#define FIND_CALL(name, symbol, parameters)                                                        \
  driver->name = (__typeof__(driver->name))find_call(library, #symbol, &missing);
  DRIVER_CALLS(FIND_CALL)
  if (missing) {
    library_close(library);
    return fail(error, "the NVIDIA driver is too old: it lacks %s", missing);
  }
  HOPPER_DRIVER_CALLS(FIND_CALL)
#undef FIND_CALL
  CudaStatus status = driver->init(0);
  if (status == CUDA_OK) return true;
  Arena arena = {0};
  error_set(error, "the NVIDIA driver reports %s", driver_describe(&arena, driver, status));
  arena_free(&arena);
  return false;
}

const char *driver_describe(Arena *arena, const Driver *driver, CudaStatus status) {
  const char *name = NULL;
  const char *text = NULL;
  if (driver->error_name(status, &name) != CUDA_OK ||
      driver->error_string(status, &text) != CUDA_OK)
    return arena_format(arena, "error %d", status);
  return arena_format(arena, "%s (%s)", name, text);
}
