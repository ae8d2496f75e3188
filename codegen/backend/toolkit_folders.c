#include "codegen/backend/toolkit_folders.h"

#include "utils/platform.h"

#include <string.h>

// A pattern under the folder that a variable names, or under the root.
typedef struct {
  const char *variable, *pattern;
} Place;

#ifdef _WIN32
#define PYTHON "python"
#define PACKAGES "Lib/site-packages"
static const Place SYSTEM_TOOLKITS[] = {{"CONDA_PREFIX", "Library"},
                                        {"ProgramFiles", "NVIDIA GPU Computing Toolkit/CUDA/v*"}};
static const Place USER_PACKAGES[] = {{"APPDATA", "Python/Python3*/site-packages"},
                                      {"LOCALAPPDATA", "Programs/Python/Python3*/" PACKAGES}};
#else
#define PYTHON "python3"
#define PACKAGES "lib/python3*/*-packages"
static const Place SYSTEM_TOOLKITS[] = {
    {NULL, "usr/local/cuda"}, {NULL, "usr/local/cuda-*"}, {NULL, "usr/lib/nvidia-cuda-toolkit"}};
static const Place USER_PACKAGES[] = {{"HOME", ".local/" PACKAGES},
                                      {NULL, "usr/local/" PACKAGES},
                                      {"HOME", ".pyenv/versions/*/" PACKAGES}};
#endif

static void add_folder(Arena *arena, Strings *folders, const char *folder) {
  if (folder && path_is_directory(folder)) PUSH(arena, *folders, folder);
}

// Sorted backwards, which puts newer versions first.
static void add_matches(Arena *arena, Strings *folders, const char *root, const char *pattern) {
  if (!root) return;
  Paths matches = paths_matching(arena, root, pattern);
  for (size_t i = matches.count; i-- > 0;) add_folder(arena, folders, matches.at[i]);
}

static void add_place(Arena *arena, Strings *folders, Place place) {
  const char *root = place.variable ? environment_variable(arena, place.variable) : "/";
  add_matches(arena, folders, root, place.pattern);
}

static const char *parent_of(Arena *arena, const char *path) {
  return path ? path_directory(arena, path) : NULL;
}

// The folder above the program's `bin`.
static const char *prefix_of(Arena *arena, const char *program) {
  return parent_of(arena, parent_of(arena, program));
}

Strings installed_toolkits(Arena *arena) {
  Strings folders = {0};
  add_folder(arena, &folders, environment_variable(arena, "CUDA_HOME"));
  add_folder(arena, &folders, environment_variable(arena, "CUDA_PATH"));
  Paths path = paths_in_variable(arena, "PATH");
  FOR_EACH (folder, path) {
    const char *program = path_join(arena, *folder, program_file_name(arena, "ptxas"));
    if (!path_is_program(program)) continue;
    PUSH(arena, folders, *folder);
    add_folder(arena, &folders, prefix_of(arena, path_resolve(arena, program)));
  }
  for (int i = 0; i < COUNT_OF(SYSTEM_TOOLKITS); i++)
    add_place(arena, &folders, SYSTEM_TOOLKITS[i]);
  return folders;
}

static Strings python_package_folders(Arena *arena) {
  Strings folders = {0};
  Paths listed = paths_in_variable(arena, "PYTHONPATH");
  FOR_EACH (folder, listed) add_folder(arena, &folders, *folder);
  // Our wheel may be in a Python that nothing names, such as the one that ComfyUI brings.
  const char *package = prefix_of(arena, own_program(arena));
  if (package && !strcmp(path_name(package), "tt_opt"))
    add_folder(arena, &folders, parent_of(arena, package));
  add_place(arena, &folders, (Place){"VIRTUAL_ENV", PACKAGES});
  add_place(arena, &folders, (Place){"CONDA_PREFIX", PACKAGES});
  const char *python = find_program(arena, PYTHON);
  add_matches(arena, &folders, parent_of(arena, python), PACKAGES);
  add_matches(arena, &folders, prefix_of(arena, python), PACKAGES);
  for (int i = 0; i < COUNT_OF(USER_PACKAGES); i++) add_place(arena, &folders, USER_PACKAGES[i]);
  return folders;
}

Strings pip_toolkits(Arena *arena) {
  static const char *const TOOLKITS[] = {"nvidia/cu13", "nvidia/cuda_nvcc",
                                         "triton/backends/nvidia"};
  Strings folders = {0}, packages = python_package_folders(arena);
  FOR_EACH (folder, packages)
    for (int i = 0; i < COUNT_OF(TOOLKITS); i++) add_matches(arena, &folders, *folder, TOOLKITS[i]);
  return folders;
}
