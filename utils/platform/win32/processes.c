// Child processes, on Windows.
//
// A contained child starts inside a job, which kills its members when its last handle is closed.
// Only we hold that handle, so they end however we do.
#include "utils/platform/win32/command_lines.h"
#include "utils/platform/win32/win32.h"

#include "utils/bits.h"

#include <string.h>

enum { INPUT_STREAM, OUTPUT_STREAM, ERROR_STREAM, STREAMS };
enum { KILLED_STATUS = 137 }; // As a shell reports SIGKILL.

// Our end of a pipe. A transfer goes on in the background, and signals its event when it is done.
typedef struct {
  HANDLE handle;
  OVERLAPPED transfer;
  bool is_busy;
  char chunk[PIPE_CHUNK_BYTES];
} PipeEnd;

struct Process {
  HANDLE handle, job;
  PipeEnd ends[STREAMS];
};

static void close_handle(HANDLE *handle) {
  if (*handle && *handle != INVALID_HANDLE_VALUE) CloseHandle(*handle);
  *handle = NULL;
}

// Starting

// A named pipe, because an anonymous one cannot be waited for.
static bool connect_stream(Arena *arena, int stream, PipeEnd *ours, HANDLE *theirs) {
  const wchar_t *name =
      to_utf16(arena, arena_format(arena, "\\\\.\\pipe\\tt-%s", unique_name(arena)));
  bool is_input = stream == INPUT_STREAM;
  ours->transfer.hEvent = CreateEventW(NULL, /*bManualReset=*/TRUE, FALSE, NULL);
  ours->handle = CreateNamedPipeW(name,
                                  (is_input ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND) |
                                      FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                  PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_CHUNK_BYTES,
                                  PIPE_CHUNK_BYTES, 0, NULL);
  if (!ours->transfer.hEvent || ours->handle == INVALID_HANDLE_VALUE) return false;
  SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
  *theirs = CreateFileW(name, is_input ? GENERIC_READ : GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0,
                        &inherited, OPEN_EXISTING, 0, NULL);
  return *theirs != INVALID_HANDLE_VALUE;
}

static bool create_job(HANDLE *job) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                     JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                     JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION};
  *job = CreateJobObjectW(NULL, NULL);
  return *job &&
         SetInformationJobObject(*job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

// The child inherits only its own streams, and not those of one that another thread is starting.
static bool set_attributes(Arena *arena, STARTUPINFOEXW *startup, HANDLE streams[STREAMS],
                           HANDLE *job) {
  enum { ATTRIBUTES = 2 };
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(NULL, ATTRIBUTES, 0, &size);
  LPPROC_THREAD_ATTRIBUTE_LIST list = arena_alloc(arena, size, 1);
  if (!InitializeProcThreadAttributeList(list, ATTRIBUTES, 0, &size)) return false;
  startup->lpAttributeList = list;
  return UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, (void *)streams,
                                   STREAMS * sizeof *streams, NULL, NULL) &&
         (!*job || UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_JOB_LIST, (void *)job,
                                             sizeof *job, NULL, NULL));
}

static bool create_process(Arena *arena, const char *program, const char *line,
                           HANDLE streams[STREAMS], Process *process) {
  STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                            .dwFlags = STARTF_USESTDHANDLES,
                                            .hStdInput = streams[INPUT_STREAM],
                                            .hStdOutput = streams[OUTPUT_STREAM],
                                            .hStdError = streams[ERROR_STREAM]}};
  // Ctrl-C does not reach a new group. Without a console of ours to share, it would open a window.
  DWORD flags = EXTENDED_STARTUPINFO_PRESENT | (process->job ? CREATE_NEW_PROCESS_GROUP : 0) |
                (GetConsoleCP() ? 0 : CREATE_NO_WINDOW);
  PROCESS_INFORMATION created = {0};
  bool started = set_attributes(arena, &startup, streams, &process->job) &&
                 CreateProcessW(system_path(arena, program), to_utf16(arena, line), NULL, NULL,
                                TRUE, flags, NULL, NULL, &startup.StartupInfo, &created);
  if (startup.lpAttributeList) DeleteProcThreadAttributeList(startup.lpAttributeList);
  close_handle(&created.hThread);
  process->handle = created.hProcess;
  return started;
}

// Unlike CreateProcess, this never looks in the current directory.
static const char *program_path(Arena *arena, const char *program) {
  if (!program) return environment_variable(arena, "ComSpec");
  return path_name(program) == program ? find_program(arena, program)
                                       : program_file_name(arena, program);
}

Process *process_start(Arena *arena, const ProcessSpec *spec, Error *error) {
  const char *program = program_path(arena, spec->program);
  if (!program) return error_set(error, "it is not on PATH"), NULL;
  const char *line = spec->program ? command_line(arena, spec->argv)
                                   : arena_format(arena, "cmd /d /s /c \"%s\"", spec->argv[0]);
  Process *process = NEW(arena, Process, 1);
  HANDLE theirs[STREAMS] = {0};
  bool started = !spec->is_contained || create_job(&process->job);
  for (int i = 0; i < STREAMS && started; i++)
    started = connect_stream(arena, i, &process->ends[i], &theirs[i]);
  started = (started && create_process(arena, program, line, theirs, process)) ||
            fail_with_last_error(error);
  for (int i = 0; i < STREAMS; i++) close_handle(&theirs[i]);
  if (!started) process_release(process);
  return started ? process : NULL;
}

// Talking

static void begin_transfer(int stream, PipeEnd *end, Pipe *pipe) {
  DWORD size = (DWORD)MIN(pipe->bytes.length - pipe->taken, PIPE_CHUNK_BYTES);
  if (end->is_busy || pipe->is_closed || (stream == INPUT_STREAM && size == 0)) return;
  if (stream == INPUT_STREAM) memcpy(end->chunk, pipe->bytes.at + pipe->taken, size);
  BOOL is_done = stream == INPUT_STREAM
                     ? WriteFile(end->handle, end->chunk, size, NULL, &end->transfer)
                     : ReadFile(end->handle, end->chunk, PIPE_CHUNK_BYTES, NULL, &end->transfer);
  end->is_busy = is_done || GetLastError() == ERROR_IO_PENDING;
  pipe->is_closed = !end->is_busy;
}

static bool complete_transfer(int stream, PipeEnd *end, Pipe *pipe) {
  if (!end->is_busy || !HasOverlappedIoCompleted(&end->transfer)) return false;
  DWORD count = 0;
  end->is_busy = false;
  pipe->is_closed = !GetOverlappedResult(end->handle, &end->transfer, &count, TRUE);
  if (stream == INPUT_STREAM) pipe->taken += count;
  else text_append(&pipe->bytes, end->chunk, count);
  return true;
}

bool process_exchange(Process *process, Pipes *pipes, int milliseconds) {
  Pipe *const streams[] = {&pipes->in, &pipes->out, &pipes->err};
  HANDLE events[STREAMS];
  DWORD busy = 0;
  for (int i = 0; i < STREAMS; i++) {
    bool was_closed = streams[i]->is_closed;
    begin_transfer(i, &process->ends[i], streams[i]);
    if (streams[i]->is_closed != was_closed) milliseconds = 0;
    if (process->ends[i].is_busy) events[busy++] = process->ends[i].transfer.hEvent;
  }
  if (busy) WaitForMultipleObjects(busy, events, FALSE, (DWORD)milliseconds);
  bool moved = false;
  for (int i = 0; i < STREAMS; i++) moved |= complete_transfer(i, &process->ends[i], streams[i]);
  return moved;
}

// Ending

// The system may use the chunk until a cancelled transfer has been waited for.
static void close_end(PipeEnd *end) {
  if (end->is_busy) {
    CancelIoEx(end->handle, &end->transfer);
    GetOverlappedResult(end->handle, &end->transfer, &(DWORD){0}, TRUE);
  }
  end->is_busy = false;
  close_handle(&end->handle);
  close_handle(&end->transfer.hEvent);
}

void process_close_input(Process *process) { close_end(&process->ends[INPUT_STREAM]); }

bool process_has_ended(Process *process) {
  return WaitForSingleObject(process->handle, 1) == WAIT_OBJECT_0;
}

int process_release(Process *process) {
  DWORD status = KILLED_STATUS;
  if (process->job) TerminateJobObject(process->job, KILLED_STATUS);
  if (process->handle) {
    TerminateProcess(process->handle, KILLED_STATUS);
    WaitForSingleObject(process->handle, INFINITE);
    GetExitCodeProcess(process->handle, &status);
  }
  close_handle(&process->handle);
  close_handle(&process->job);
  for (int i = 0; i < STREAMS; i++) close_end(&process->ends[i]);
  return (int)status;
}

static const char *exception_name(DWORD code) {
  switch (code) {
  case STATUS_ACCESS_VIOLATION: return " (access violation)";
  case STATUS_STACK_OVERFLOW: return " (stack overflow)";
  case STATUS_ILLEGAL_INSTRUCTION: return " (illegal instruction)";
  case STATUS_INTEGER_DIVIDE_BY_ZERO: return " (division by zero)";
  case STATUS_STACK_BUFFER_OVERRUN: return " (abort)";
  case STATUS_DLL_NOT_FOUND: return " (a DLL is missing)";
  default: return "";
  }
}

const char *process_status_text(Arena *arena, int status) {
  if (status >= 0) return arena_format(arena, "exit status %d", status);
  return arena_format(arena, "exception 0x%08X%s", (unsigned)status, exception_name((DWORD)status));
}
