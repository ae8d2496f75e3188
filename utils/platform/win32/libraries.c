// Loading DLLs.
#include "utils/platform/win32/win32.h"

const char *const CUDA_DRIVER_LIBRARY = "nvcuda.dll";

// A bare name is sought beside the program and among the system's, never in the current directory.
Library *library_open(const char *name, Error *error) {
  Arena arena = {0};
  HMODULE module =
      path_name(name) == name
          ? LoadLibraryExW(to_utf16(&arena, name), NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
          : LoadLibraryExW(system_path(&arena, name), NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (!module) {
    fail_with_last_error(error);
    error_set(error, "%s: %s", name, error->message);
  }
  arena_free(&arena);
  return (Library *)module;
}

LibraryFunction library_function(Library *library, const char *name) {
  return (LibraryFunction)GetProcAddress((HMODULE)library, name);
}

void library_close(Library *library) { FreeLibrary((HMODULE)library); }
