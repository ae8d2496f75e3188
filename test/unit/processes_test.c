// Child processes. Each child is this program again, in the role that its first argument names.
#include "test/unit/check.h"
#include "utils/platform.h"
#include "utils/text.h"

#include <string.h>

enum { FLOOD_BYTES = 1 << 20, PATIENCE_SECONDS = 60 };

static const char *const AWKWARD_WORDS[] = {
    "", "a b", "$HOME; *", "%PATH%", "it's", "say \"x\" & y", "a b\\", "\\\\\"", "^(|)<>", "模型"};

// The roles

static void wait_for_ever(Arena *arena) { semaphore_acquire(semaphore_create(arena, 0)); }

static int print_words(char **words) {
  for (; *words; words++) printf("[%s]", *words);
  for (int i = 0; i < FLOOD_BYTES; i += 1024) fprintf(stderr, "%1023d\n", i);
  return 3;
}

static int echo_input(void) {
  FILE *answers = become_worker();
  printf("stray");
  for (int c; (c = getchar()) != EOF;) {
    if (c == '!') __builtin_trap();
    fputc(c, answers);
    if (c == '.') fflush(NULL);
  }
  return fclose(answers);
}

// Counts in a file for as long as it lives.
static int keep_counting(Arena *arena, const char *path) {
  Error error;
  double end = deadline_after(PATIENCE_SECONDS);
  for (int count = 0; monotonic_seconds() < end; count++)
    write_text(path, arena_format(arena, "%d", count), &error);
  return 0;
}

static int start_counter(Arena *arena, const char *path) {
  ProcessResult result;
  Error error;
  return run_process(arena, (const char *[]){own_program(arena), "count", path, NULL}, 0, &result,
                     &error);
}

// Ends without finishing its child.
static int abandon_counter(Arena *arena, const char *path) {
  Error error;
  const char *self = own_program(arena);
  if (!child_start(arena, self, (const char *[]){self, "parent", path, NULL}, &error)) return 1;
  while (!path_is_file(path)) continue;
  return 0;
}

static int play(Arena *arena, char **argv) {
  const char *role = argv[1];
  if (!strcmp(role, "name")) return printf("%s", argv[0]) < 0;
  if (!strcmp(role, "words")) return print_words(argv + 2);
  if (!strcmp(role, "echo")) return echo_input();
  if (!strcmp(role, "count")) return keep_counting(arena, argv[2]);
  if (!strcmp(role, "parent")) return start_counter(arena, argv[2]);
  if (!strcmp(role, "abandon")) return abandon_counter(arena, argv[2]);
  wait_for_ever(arena);
  return 1;
}

// The tests

static Child *start_as(Arena *arena, const char *role, const char *argument) {
  Error error;
  return child_start(arena, own_program(arena), (const char *[]){"a name", role, argument, NULL},
                     &error);
}

static void test_arguments(Arena *arena, const char *self) {
  const char *argv[COUNT_OF(AWKWARD_WORDS) + 3] = {self, "words"};
  Text expected = {.arena = arena};
  for (int i = 0; i < COUNT_OF(AWKWARD_WORDS); i++) {
    argv[2 + i] = AWKWARD_WORDS[i];
    text_format(&expected, "[%s]", AWKWARD_WORDS[i]);
  }
  Error error;
  ProcessResult result;
  CHECK(run_process(arena, argv, 0, &result, &error) && !strcmp(result.out.at, expected.at));
  CHECK_EQ(result.err.size, FLOOD_BYTES);
  CHECK(!strcmp(process_status_text(arena, result.status), "exit status 3"));
  child_finish(start_as(arena, "name", NULL), 0, &result);
  CHECK(!strcmp(result.out.at, "a name"));
}

static void test_shell(Arena *arena, const char *self) {
  Text expected = {.arena = arena}, command = {.arena = arena};
  text_format(&command, "%s words", shell_quote(arena, self));
  for (int i = 0; i < COUNT_OF(AWKWARD_WORDS); i++) {
#ifdef _WIN32
    if (strchr(AWKWARD_WORDS[i], '"')) continue; // The cmd.exe of Wine 8 does not know ^".
#endif
    text_format(&expected, "[%s]", AWKWARD_WORDS[i]);
    text_format(&command, " %s", shell_quote(arena, AWKWARD_WORDS[i]));
  }
  Error error;
  ProcessResult result;
  CHECK(run_shell_command(arena, command.at, 0, &result, &error) && result.status == 3);
  CHECK(!strcmp(result.out.at, expected.at));
}

static void test_failures(Arena *arena, const char *self) {
  Error error;
  ProcessResult result;
  CHECK(run_process(arena, (const char *[]){self, "hang", NULL}, 0.02, &result, &error) &&
        result.timed_out && result.status != 0);
  CHECK(run_process(arena, (const char *[]){self, "echo", NULL}, 0, &result, &error) &&
        !result.timed_out && result.status == 0); // Its input was empty.
  const char *const missing[] = {"/no/such/program", "no-such-program"};
  for (int i = 0; i < COUNT_OF(missing); i++)
    CHECK(!run_process(arena, (const char *[]){missing[i], NULL}, 0, &result, &error) &&
          strstr(error.message, missing[i]));
}

// Far more than a pipe holds is sent before anything is received.
static void test_conversation(Arena *arena) {
  char *sent = NEW(arena, char, FLOOD_BYTES), *received = NEW(arena, char, FLOOD_BYTES);
  for (int i = 0; i < FLOOD_BYTES; i++) sent[i] = (char)(i % 31);
  sent[FLOOD_BYTES - 1] = '.';
  Child *child = start_as(arena, "echo", NULL), *bystander = start_as(arena, "hang", NULL);
  for (int round = 0; round < 2; round++) {
    child_send(child, sent, FLOOD_BYTES);
    CHECK(child_receive(child, received, FLOOD_BYTES, 0) && !memcmp(sent, received, FLOOD_BYTES));
  }
  CHECK(!child_receive(child, received, 1, deadline_after(0.01)));
  CHECK(!strcmp(child_take_errors(child, arena).at, "stray"));
  child_send(child, "rest", 4);
  ProcessResult result;
  child_finish(child, 0, &result); // So the bystander did not inherit its input.
  CHECK(result.status == 0 && !strcmp(result.out.at, "rest") && result.err.size == 0);
  child_finish(bystander, monotonic_seconds(), &result);
  CHECK(result.timed_out);
}

static void test_crash(Arena *arena) {
  Child *child = start_as(arena, "echo", NULL);
  child_send(child, "!", 1);
  CHECK(!child_receive(child, &(char){0}, 1, 0));
  child_send(child, "too late", 8);
  ProcessResult result;
  child_finish(child, 0, &result);
  CHECK(!result.timed_out && !starts_with(process_status_text(arena, result.status), "exit"));
}

static void pause_briefly(Arena *arena) {
  ProcessResult result;
  child_finish(start_as(arena, "hang", NULL), deadline_after(0.2), &result);
}

// A counter that lives on would put the file back.
static bool has_stopped_counting(Arena *arena, const char *path) {
  for (double end = deadline_after(PATIENCE_SECONDS / 4.0); monotonic_seconds() < end;) {
    remove_path(path);
    pause_briefly(arena);
    if (!path_is_file(path)) return true;
  }
  return false;
}

static void test_whole_tree_ends(Arena *arena, const char *self) {
  Error error;
  ProcessResult result;
  const char *folder = make_temporary_directory(arena, &error);
  const char *path = path_join(arena, folder, "count");
  Child *parent = start_as(arena, "parent", path);
  for (double end = deadline_after(PATIENCE_SECONDS); !path_is_file(path);)
    if (!CHECK(monotonic_seconds() < end)) break;
  child_finish(parent, monotonic_seconds(), &result);
  CHECK(result.timed_out && has_stopped_counting(arena, path));
  CHECK(run_process(arena, (const char *[]){self, "abandon", path, NULL}, 0, &result, &error));
  CHECK(result.status == 0 && has_stopped_counting(arena, path));
  Paths drafts = paths_matching(arena, folder, "*");
  for (size_t i = 0; i < drafts.count; i++) remove_path(drafts.at[i]);
  remove_path(folder);
}

int main(int argc, char **argv) {
  prepare_process(&argc, &argv);
  Arena arena = {0};
  int status = argc > 1 ? play(&arena, argv) : 0;
  if (argc == 1) {
    const char *self = own_program(&arena);
    test_arguments(&arena, self);
    test_shell(&arena, self);
    test_failures(&arena, self);
    test_conversation(&arena);
    test_crash(&arena);
    test_whole_tree_ends(&arena, self);
    status = check_status();
  }
  arena_free(&arena);
  return status;
}
