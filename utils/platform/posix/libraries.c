// Loading shared libraries, on POSIX.
#include "utils/platform.h"

#include <dlfcn.h>

const char *const CUDA_DRIVER_LIBRARY = "libcuda.so.1";

Library *library_open(const char *name, Error *error) {
  Library *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) error_set(error, "%s", dlerror());
  return library;
}

LibraryFunction library_function(Library *library, const char *name) {
  union {
    void *address;
    LibraryFunction function;
  } symbol = {dlsym(library, name)};
  return symbol.function;
}

void library_close(Library *library) { dlclose(library); }
