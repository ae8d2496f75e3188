// Files and processes.
#include "test/unit/check.h"
#include "utils/platform.h"

#include <string.h>

static void test_files(Arena *arena) {
  Error error;
  FileData data;
  char *root = make_temporary_directory(arena, &error);
  char *folder = path_join(arena, root, "a b/c");
  char *file = path_join(arena, folder, "x.txt");
  CHECK(!write_file(file, "lost", 4, &error) && strstr(error.message, file));
  CHECK(make_directories(folder, &error));
  CHECK(write_file(file, "first", 5, &error) && write_file(file, "a\0b", 3, &error));
  CHECK(read_file(arena, file, &data, &error) && data.size == 3 && !memcmp(data.at, "a\0b", 4));
  CHECK(!read_file(arena, folder, &data, &error));
  CHECK(!make_directories(path_join(arena, file, "under"), &error));
  CHECK_EQ(paths_matching(arena, folder, "*").count, 1);
  for (char *path = file; strlen(path) >= strlen(root); path = path_directory(arena, path))
    remove_path(path);
  CHECK(!path_is_directory(root)); // so no draft was left behind
}

static void test_processes(Arena *arena) {
  Error error;
  ProcessResult result;
  const char *talker[] = {"sh", "-c", "echo \"$0\"; seq 100000 >&2; exit 3", "$HOME; *", NULL};
  CHECK(run_process(arena, talker, 0, &result, &error));
  CHECK(strcmp(result.out.at, "$HOME; *\n") == 0 && strstr(result.err.at, "\n100000\n"));
  CHECK_EQ(result.status, 3);
  const char *sleeper[] = {"sleep", "60", NULL};
  CHECK(run_process(arena, sleeper, 0.02, &result, &error) && result.timed_out);
  const char *missing[] = {"/no/such/program", NULL};
  CHECK(!run_process(arena, missing, 0, &result, &error) && strstr(error.message, missing[0]));
}

int main(void) {
  Arena arena = {0};
  test_files(&arena);
  test_processes(&arena);
  arena_free(&arena);
  return check_status();
}
