// Takes the place of tt-opt.exe, which cannot be linked without an MLIR for Windows. With --serve
// it answers every request with the file `reply` beside it. Otherwise it prints its arguments, and
// what the real search finds of the CUDA toolkit.
#include "codegen/backend/toolkit.h"
#include "utils/platform.h"
#include "utils/text.h"

#include <stdlib.h>
#include <string.h>

static bool skip_request(void) {
  static const char KEY[] = "Content-Length:";
  char line[BUFSIZ];
  if (!fgets(line, sizeof line, stdin) || !starts_with(line, KEY)) return false;
  for (size_t left = strlen("\r\n") + strtoull(line + strlen(KEY), NULL, 10); left > 0; left--)
    if (getchar() == EOF) return false;
  return true;
}

static int serve(Arena *arena) {
  const char *path = path_join(arena, path_directory(arena, own_program(arena)), "reply");
  FILE *replies = become_worker();
  FileData reply;
  Error error;
  if (!read_file(arena, path, &reply, &error)) return EXIT_FAILURE;
  while (skip_request()) {
    fwrite(reply.at, 1, reply.size, replies);
    fflush(replies);
  }
  return EXIT_SUCCESS;
}

static int describe(Arena *arena, char **words) {
  enum { TELLING_STATUS = 7 };
  for (; *words; words++) puts(*words);
  Error error;
  Backend backend = {.arena = arena, .options = &(BackendOptions){0}, .target = target_default()};
  puts(find_ptxas(&backend, &error) ? backend.ptxas : "no ptxas");
  const char *libdevice = find_libdevice(&backend, &error);
  puts(libdevice ? libdevice : "no libdevice");
  return TELLING_STATUS;
}

int main(int argc, char **argv) {
  prepare_process(&argc, &argv);
  Arena arena = {0};
  int status = argc > 1 && !strcmp(argv[1], "--serve") ? serve(&arena) : describe(&arena, argv);
  arena_free(&arena);
  return status;
}
