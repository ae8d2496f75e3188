// This process's limits, signals and standard streams, on POSIX.
#include "utils/platform.h"

#include "utils/bits.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

void prepare_process(int *argc, char ***argv) {
  enum { STACK_BYTES = 120 << 20 }; // Linux leaves at least 128 MiB of addresses below the stack
  (void)argc, (void)argv;
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  struct rlimit stack;
  if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur >= STACK_BYTES) return;
  stack.rlim_cur = MIN(stack.rlim_max, STACK_BYTES);
  setrlimit(RLIMIT_STACK, &stack);
}

FILE *become_worker(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  // The parent reads a crash from the signal, which a sanitizer's handler would make a status.
  static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  for (size_t i = 0; i < sizeof CRASHES / sizeof *CRASHES; i++) signal(CRASHES[i], SIG_DFL);
  fflush(stdout);
  int answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  return answers >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 ? fdopen(answers, "wb") : NULL;
}

// A signal handler can reach nothing but a global.
static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) { interrupted = number; }

void catch_interrupts(void) {
  signal(SIGINT, note_interrupt);
  signal(SIGTERM, note_interrupt);
}

bool was_interrupted(void) { return interrupted != 0; }
