// This process's arguments, console and standard streams, on Windows. The linker sets its stack.
#include "utils/platform/win32/win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdatomic.h>
#include <stdlib.h>

// The console is shared with whoever started us.
static UINT previous_code_page;

static void restore_code_page(void) { SetConsoleOutputCP(previous_code_page); }

static void take_utf8_arguments(int *argc, char ***argv) {
  static Arena arena; // As long-lived as the arguments that it replaces.
  int count = 0;
  wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
  if (!words) return;
  *argc = count;
  *argv = NEW(&arena, char *, count + 1);
  for (int i = 0; i < count; i++) (*argv)[i] = to_utf8(&arena, words[i]);
  LocalFree((void *)words);
}

void prepare_process(int *argc, char ***argv) {
  FILE *const streams[] = {stdin, stdout, stderr};
  for (int i = 0; i < COUNT_OF(streams); i++) _setmode(_fileno(streams[i]), _O_BINARY);
  previous_code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) atexit(restore_code_page);
  take_utf8_arguments(argc, argv);
}

static LONG WINAPI end_at_once(EXCEPTION_POINTERS *crash) {
  TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
  return EXCEPTION_CONTINUE_SEARCH;
}

FILE *become_worker(void) {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter(end_at_once);
  fflush(stdout);
  int answers = _dup(_fileno(stdout));
  return answers >= 0 && _dup2(_fileno(stderr), _fileno(stdout)) == 0 ? _fdopen(answers, "wb")
                                                                      : NULL;
}

bool output_takes_color(void) {
  HANDLE console = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode;
  return !getenv("NO_COLOR") && GetConsoleMode(console, &mode) &&
         SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// Ctrl-C calls the newest handler first, on a thread of its own, until one returns TRUE. The oldest
// ends the process. A handler can reach nothing but a global.
static atomic_bool interrupted;
static SRWLOCK uninterrupted_work = SRWLOCK_INIT;

static BOOL WINAPI note_interrupt(DWORD event) {
  interrupted = true;
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void catch_interrupts(void) { SetConsoleCtrlHandler(note_interrupt, TRUE); }

bool was_interrupted(void) { return interrupted; }

static BOOL WINAPI await_uninterrupted_work(DWORD event) {
  (void)event;
  AcquireSRWLockExclusive(&uninterrupted_work);
  ReleaseSRWLockExclusive(&uninterrupted_work);
  return FALSE;
}

bool run_uninterrupted(bool (*run)(void *data), void *data) {
  SetConsoleCtrlHandler(await_uninterrupted_work, TRUE);
  AcquireSRWLockShared(&uninterrupted_work);
  bool result = run(data);
  ReleaseSRWLockShared(&uninterrupted_work);
  SetConsoleCtrlHandler(await_uninterrupted_work, FALSE);
  return result;
}
