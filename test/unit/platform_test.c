// Files, paths, threads and pages. processes_test.c has the rest of the platform layer.
#include "test/unit/check.h"
#include "utils/platform.h"
#include "utils/vec.h"

#include <stdint.h>
#include <string.h>

static bool holds_text(Arena *arena, const char *path, const char *text) {
  Error error;
  FileData data;
  return read_file(arena, path, &data, &error) && !strcmp(data.at, text);
}

static bool are_one_file(Arena *arena, const char *a, const char *b) {
  return !strcmp(path_identity(arena, a, stdout), path_identity(arena, b, stdout));
}

static void remove_tree(Arena *arena, const char *root) {
  Paths inside = paths_matching(arena, root, "*");
  FOR_EACH (path, inside) remove_tree(arena, *path);
  remove_path(root);
}

static void test_bytes_and_names(Arena *arena, const char *root) {
  static const char BYTES[] = "a\0b\r\n\n\x1a.";
  Error error;
  FileData data;
  char *folder = path_join(arena, root, "a b [1]/模型 é");
  char *file = path_join(arena, folder, "ядро.txt");
  CHECK(!write_text(file, "lost", &error) && strstr(error.message, file));
  CHECK(make_directories(folder, &error));
  CHECK(write_text(file, "first", &error) && write_file(file, BYTES, sizeof BYTES - 1, &error));
  CHECK(read_file(arena, file, &data, &error) && data.size == sizeof BYTES - 1 &&
        !memcmp(data.at, BYTES, sizeof BYTES));
  CHECK(!read_file_up_to(arena, file, data.size - 1, &data, &error));
  CHECK(!read_file(arena, folder, &data, &error) && !write_text(folder, "", &error));
  CHECK(!make_directories(path_join(arena, file, "under"), &error));
  Paths found = paths_matching(arena, folder, "*"); // So no draft was left behind.
  CHECK(found.count == 1 && !strcmp(path_name(found.at[0]), "ядро.txt"));
}

static void test_long_paths(Arena *arena, const char *root) {
  Error error;
  const char *folder = root;
  while (strlen(folder) < 400) folder = path_join(arena, folder, "a-folder-with-a-long-name");
  const char *file = path_join(arena, folder, "x");
  CHECK(make_directories(folder, &error) && write_text(file, "deep", &error));
  CHECK(holds_text(arena, path_resolve(arena, file), "deep"));
}

static void test_all_or_none(Arena *arena, const char *root) {
  Error error;
  const char *a = path_join(arena, root, "first"), *b = path_join(arena, root, "second");
  const char *nowhere = path_join(arena, root, "missing/second");
  CHECK(write_text(a, "old", &error));
  CHECK(!write_files((FileToWrite[]){{a, "new", 3}, {nowhere, "new", 3}}, 2, &error));
  CHECK(holds_text(arena, a, "old"));
  CHECK(write_files((FileToWrite[]){{a, "new", 3}, {b, "too", 3}}, 2, &error));
  CHECK(holds_text(arena, a, "new") && holds_text(arena, b, "too"));
  CHECK_EQ(paths_matching(arena, root, "*.tmp").count, 0);
}

static void test_identities(Arena *arena, const char *root) {
  Error error;
  const char *file = path_join(arena, root, "one"), *other = path_join(arena, root, "other");
  const char *detour = path_join(arena, root, "./missing/../one");
  CHECK(are_one_file(arena, file, detour) && !are_one_file(arena, file, other));
  CHECK(write_text(file, "1", &error) && write_text(other, "1", &error));
  CHECK(are_one_file(arena, file, detour) && !are_one_file(arena, file, other));
  const char *stamp = path_stamp(arena, file, 1);
  CHECK(!path_stamp(arena, file, 2));
  CHECK(write_text(file, "22", &error) && strcmp(stamp, path_stamp(arena, file, 1)) != 0);
}

static void test_patterns(Arena *arena, const char *root) {
  Error error;
  const char *const folders[] = {"kits/v12.9/bin", "kits/v11.8/bin", "kits/v13.0", "kits/x/bin"};
  for (int i = 0; i < COUNT_OF(folders); i++)
    CHECK(make_directories(path_join(arena, root, folders[i]), &error));
  Paths found = paths_matching(arena, root, "kits/v*.*/bin");
  CHECK(found.count == 2 && strstr(found.at[0], "v11.8") && strstr(found.at[1], "v12.9"));
}

static bool splits_as(Arena *arena, const char *path, const char *directory, const char *name) {
  return !strcmp(path_directory(arena, path), directory) && !strcmp(path_name(path), name);
}

static void test_spellings(Arena *arena, const char *root) {
  Error error;
  CHECK(splits_as(arena, "a", ".", "a") && splits_as(arena, "/a", "/", "a"));
  CHECK(splits_as(arena, "a/b/c", "a/b", "c"));
  CHECK(path_is_absolute(root) && !path_is_absolute("a/b"));
#ifdef _WIN32
  const char *device = "NUL";
  CHECK(splits_as(arena, "C:\\a", "C:\\", "a") && splits_as(arena, "C:a", "C:", "a"));
  CHECK(splits_as(arena, "\\\\host\\share\\a", "\\\\host\\share\\", "a"));
  CHECK(path_is_absolute("C:/a") && !path_is_absolute("C:a"));
  CHECK(are_one_file(arena, path_join(arena, root, "Été"), path_join(arena, root, "éTÉ")));
#else
  const char *device = "/dev/null";
  CHECK(splits_as(arena, "C:\\a", ".", "C:\\a"));
  CHECK(!are_one_file(arena, path_join(arena, root, "A"), path_join(arena, root, "a")));
#endif
  CHECK(write_text(device, "gone", &error) && !path_identity(arena, device, stdout));
}

typedef struct {
  Semaphore *lock;
  size_t sum;
} Total;

static void add_under_lock(void *data, size_t i) {
  Total *total = data;
  semaphore_acquire(total->lock);
  total->sum += i;
  semaphore_release(total->lock);
}

static void test_threads(Arena *arena) {
  enum { COUNT = 100000 };
  Total total = {semaphore_create(arena, 1)};
  parallel_for(COUNT, 4, add_under_lock, &total);
  CHECK_EQ(total.sum, (uint64_t)COUNT * (COUNT - 1) / 2);
  CHECK(processor_count() >= 1);
}

static void test_pages(void) {
  const size_t size = (size_t)1 << 36;
  char *start = pages_reserve(size);
  if (!CHECK(start && pages_commit(start + size - PAGE_BYTES, PAGE_BYTES))) return;
  CHECK_EQ(start[size - 1]++, 0);
  CHECK_EQ(start[size - 1], 1);
  pages_release(start, size);
}

int main(void) {
  Arena arena = {0};
  Error error;
  const char *root = make_temporary_directory(&arena, &error);
  if (!CHECK(root)) return check_status();
  test_bytes_and_names(&arena, root);
  test_long_paths(&arena, root);
  test_all_or_none(&arena, root);
  test_identities(&arena, root);
  test_patterns(&arena, root);
  test_spellings(&arena, root);
  remove_tree(&arena, root);
  CHECK(!path_is_directory(root));
  test_threads(&arena);
  test_pages();
  arena_free(&arena);
  return check_status();
}
