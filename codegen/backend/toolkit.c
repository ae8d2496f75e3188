#include "codegen/backend/toolkit.h"

#include "codegen/backend/toolkit_folders.h"
#include "utils/bits.h"
#include "utils/platform.h"
#include "utils/text.h"

#include <stdlib.h>
#include <string.h>

enum {
  DEFAULT_PTX_VERSION = 84, // The first with every instruction that we use up to sm_90a.
  NEWEST_PTX_VERSION = 90,  // That LLVM can write.
  OLDEST_GPU_OF_PTX_9 = 75, // CUDA 13 dropped Pascal and Volta.
  PTXAS_VERSION_TIMEOUT_SECONDS = 10,
};

// PTX versions

static bool is_ptx_version(int version) {
  static const int newest_of_major[] = {50, 65, 78, 88, NEWEST_PTX_VERSION};
  for (int i = 0; i < COUNT_OF(newest_of_major); i++)
    if (version / 10 == newest_of_major[i] / 10) return version <= newest_of_major[i];
  return false;
}

int ptx_version_parse(const char *text, Error *error) {
  char *end = NULL;
  long long version = strtoll(text, &end, 10);
  if (version > 0 && version < 10 && end[0] == '.' && end[1] >= '0' && end[1] <= '9') {
    version = version * 10 + (end[1] - '0');
    end += 2;
  }
  if (!*end && version > 0 && version <= NEWEST_PTX_VERSION && is_ptx_version((int)version))
    return (int)version;
  error_set(error, "'%s' is not a PTX version from 5.0 to %d.%d", text, NEWEST_PTX_VERSION / 10,
            NEWEST_PTX_VERSION % 10);
  return 0;
}

// From CUDA 11 on the two are numbered alike, except that 12.6 brought no new PTX.
static int ptx_version_of_cuda(int major, int minor) {
  if (major >= 13) return NEWEST_PTX_VERSION;
  if (major == 12) return 80 + minor - (minor >= 6);
  if (major == 11) return 70 + minor;
  return major == 10 ? 63 + minor : 60;
}

// Listing pip's packages takes a millisecond, so it waits until the others have failed.
static Strings (*const TOOLKIT_LISTS[])(Arena *arena) = {installed_toolkits, pip_toolkits};

// ptxas

// 0 if the output of `ptxas --version` names no release.
static int ptx_version_in(const char *text) {
  const char *release = strstr(text, "release ");
  char *end = NULL;
  long long major = release ? strtoll(release + strlen("release "), &end, 10) : 0;
  return major && *end == '.' ? ptx_version_of_cuda((int)major, (int)strtoll(end + 1, NULL, 10))
                              : 0;
}

// Starting ptxas would add a quarter to a small kernel's compile time, so its answer is kept. A
// small file is a script, which may start another ptxas each time.
static const char *answer_path(Arena *arena, const char *ptxas) {
  const char *cache = user_cache_directory(arena), *stamp = path_stamp(arena, ptxas, 1 << 20);
  return cache && stamp ? path_join(arena, cache, arena_format(arena, "tt-opt/ptxas-%s", stamp))
                        : NULL;
}

static bool ask_ptxas_version(const Backend *backend, const char *ptxas, int *version,
                              Error *error) {
  Arena *arena = backend->arena;
  const char *kept = answer_path(arena, ptxas);
  FileData answer;
  *version = kept && read_file(arena, kept, &answer, error) ? ptx_version_in(answer.at) : 0;
  if (*version) return true;

  ProcessResult result;
  const char *const argv[] = {ptxas, "--version", NULL};
  if (!run_process(arena, argv, PTXAS_VERSION_TIMEOUT_SECONDS, &result, error)) return false;
  *version = result.status == 0 ? ptx_version_in(result.out.at) : 0;
  if (!*version) return fail(error, "%s --version names no CUDA release", ptxas);
  if (kept && backend->options->may_write_cache &&
      make_directories(path_directory(arena, kept), error))
    write_file(kept, result.out.at, result.out.size, error);
  return true;
}

static bool try_ptxas(Backend *backend, const char *ptxas, Error *error) {
  const Target *target = backend->target;
  int version = 0;
  if (!ask_ptxas_version(backend, ptxas, &version, error)) return false;
  if (version >= 90 && target->capability < OLDEST_GPU_OF_PTX_9)
    return fail(error, "%s is from CUDA 13 or later, which dropped %s", ptxas, target->name);
  int needed = MAX(target->min_ptx_version, backend->ptx_version);
  if (version < needed)
    return fail(error, "%s reads PTX up to %d.%d, not the %d.%d that %s is compiled to", ptxas,
                version / 10, version % 10, needed / 10, needed % 10, target->name);
  backend->ptxas = ptxas;
  backend->ptxas_version = version;
  return true;
}

static const char *ptxas_in(Arena *arena, const char *folder) {
  return path_resolve(arena, path_join(arena, folder, program_file_name(arena, "ptxas")));
}

bool find_ptxas(Backend *backend, Error *error) {
  if (backend->ptxas) return true;
  if (backend->options->ptxas) return try_ptxas(backend, backend->options->ptxas, error);
  Arena *arena = backend->arena;
  Text refused = {.arena = arena};
  Strings seen = {0};
  for (int list = 0; list < COUNT_OF(TOOLKIT_LISTS); list++) {
    Strings folders = TOOLKIT_LISTS[list](arena);
    FOR_EACH (folder, folders) {
      const char *ptxas = ptxas_in(arena, path_join(arena, *folder, "bin"));
      if (!ptxas) ptxas = ptxas_in(arena, *folder);
      if (!ptxas || strings_contain(seen, ptxas)) continue;
      PUSH(arena, seen, ptxas);
      if (try_ptxas(backend, ptxas, error)) return true;
      text_format(&refused, "\n  %s", error->message);
    }
  }
  return fail(error,
              "found no ptxas for %s; get one with 'pip install nvidia-cuda-nvcc-cu12', or name "
              "yours with --ptxas or CUDA_HOME (--emit ptx needs none)%s",
              backend->target->name, text_string(&refused));
}

bool settle_ptx_version(Backend *backend, Error *error) {
  const Target *target = backend->target;
  const char *given = backend->options->ptx_version;
  if (given) {
    backend->ptx_version = ptx_version_parse(given, error);
    if (!backend->ptx_version) return false;
    return backend->ptx_version >= target->min_ptx_version ||
           fail(error, "%s needs --ptx-version %d.%d or later, not %s", target->name,
                target->min_ptx_version / 10, target->min_ptx_version % 10, given);
  }
  bool found = find_ptxas(backend, error);
  backend->ptx_version =
      found ? backend->ptxas_version : MAX(DEFAULT_PTX_VERSION, target->min_ptx_version);
  return found || !backend->options->ptxas;
}

// The ptxas of CUDA 12.4 takes tensormap.replace's strides in units of 16 bytes; that of 12.8, in
// bytes. No PTX suits both, and a driver may assemble ours.
bool require_tensor_maps(Backend *backend, Error *error) {
  enum { FIRST_WITH_BYTE_STRIDES = 87 };
  if (backend->ptx_version >= FIRST_WITH_BYTE_STRIDES) return true;
  if (backend->options->ptx_version)
    return fail(error, "a kernel that makes tensor maps needs --ptx-version 8.7 or later; with "
                       "--disable-pass choose-tma its descriptors use pointers");
  backend->ptx_version = FIRST_WITH_BYTE_STRIDES;
  backend->ptxas = NULL;
  return true;
}

// libdevice

const char *find_libdevice(const Backend *backend, Error *error) {
  static const char *const places[] = {"nvvm/libdevice", "libdevice", "lib"};
  if (backend->options->libdevice) return backend->options->libdevice;
  Arena *arena = backend->arena;
  for (int list = 0; list < COUNT_OF(TOOLKIT_LISTS); list++) {
    Strings folders = TOOLKIT_LISTS[list](arena);
    FOR_EACH (folder, folders)
      for (int i = 0; i < COUNT_OF(places); i++) {
        const char *path =
            path_join(arena, path_join(arena, *folder, places[i]), "libdevice.10.bc");
        if (path_is_file(path)) return path;
      }
  }
  error_set(error, "found no libdevice.10.bc; get it with 'pip install nvidia-cuda-nvcc-cu12', or "
                   "name yours with --libdevice or CUDA_HOME");
  return NULL;
}
