// Files and directories, on Windows.
#include "utils/platform/win32/win32.h"

#include "utils/vec.h"

#include <bcrypt.h>
#include <fcntl.h>
#include <inttypes.h>
#include <io.h>
#include <sddl.h>
#include <sys/stat.h>
#include <wchar.h>

static uint64_t join_halves(DWORD high, DWORD low) { return (uint64_t)high << 32 | low; }

static FileStatus status_of(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION about;
  if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &about))
    return (FileStatus){FILE_STREAM};
  return (FileStatus){
      about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_DIRECTORY : FILE_REGULAR,
      about.dwVolumeSerialNumber, join_halves(about.nFileIndexHigh, about.nFileIndexLow),
      join_halves(about.nFileSizeHigh, about.nFileSizeLow),
      join_halves(about.ftLastWriteTime.dwHighDateTime, about.ftLastWriteTime.dwLowDateTime)};
}

// A device is known by its name, since opening a pipe would use up a connection.
static FileStatus status_at(const wchar_t *path) {
  if (wcsncmp(path, L"\\\\.\\", 4) == 0) return (FileStatus){FILE_STREAM};
  HANDLE file = open_to_inspect(path);
  if (!with_errno(file != INVALID_HANDLE_VALUE)) return (FileStatus){FILE_MISSING};
  FileStatus status = status_of(file);
  CloseHandle(file);
  return status;
}

FileStatus file_status(const char *path) {
  Arena arena = {0};
  FileStatus status = status_at(system_path(&arena, path));
  arena_free(&arena);
  return status;
}

FileStatus stream_status(FILE *stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the runtime returns a handle as an integer
  return status_of((HANDLE)_get_osfhandle(_fileno(stream)));
}

FILE *file_open(const char *path, OpenMode mode) {
  static const int FLAGS[] = {[OPEN_TO_READ] = _O_RDONLY,
                              [OPEN_TO_APPEND] = _O_WRONLY | _O_APPEND,
                              [OPEN_NEW] = _O_WRONLY | _O_CREAT | _O_EXCL};
  Arena arena = {0};
  int file = _wopen(system_path(&arena, path), FLAGS[mode] | _O_BINARY | _O_NOINHERIT,
                    _S_IREAD | _S_IWRITE);
  arena_free(&arena);
  FILE *stream = file < 0 ? NULL : _fdopen(file, mode == OPEN_TO_READ ? "rb" : "wb");
  if (file >= 0 && !stream) _close(file);
  return stream;
}

// True too where there are none to copy: the file is new, or its disk keeps none.
static bool copy_permissions(Arena *arena, const wchar_t *from, const wchar_t *to) {
  DWORD size = 0;
  GetFileSecurityW(from, DACL_SECURITY_INFORMATION, NULL, 0, &size);
  void *permissions = NEW(arena, char, size);
  return !GetFileSecurityW(from, DACL_SECURITY_INFORMATION, permissions, size, &size) ||
         SetFileSecurityW(to, DACL_SECURITY_INFORMATION, permissions);
}

// A virus scanner opens each new file for a moment, and an open file cannot be moved or replaced.
static bool move_patiently(const wchar_t *from, const wchar_t *to) {
  enum { LONGEST_PAUSE_MILLISECONDS = 512 };
  for (DWORD pause = 1; !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING); pause *= 2) {
    DWORD cause = GetLastError();
    bool may_be_open = cause == ERROR_SHARING_VIOLATION || cause == ERROR_ACCESS_DENIED;
    if (!may_be_open || pause > LONGEST_PAUSE_MILLISECONDS) return false;
    Sleep(pause);
  }
  return true;
}

bool file_replace(const char *draft, const char *path) {
  Arena arena = {0};
  const wchar_t *from = system_path(&arena, draft), *to = system_path(&arena, path);
  bool replaced = with_errno(copy_permissions(&arena, to, from) && move_patiently(from, to));
  arena_free(&arena);
  return replaced;
}

void remove_path(const char *path) {
  Arena arena = {0};
  const wchar_t *name = system_path(&arena, path);
  if (!DeleteFileW(name)) RemoveDirectoryW(name);
  arena_free(&arena);
}

bool directory_create(const char *path, bool is_private) {
  // Inherits nothing, and gives all rights to its owner, the system and administrators.
  static const wchar_t PRIVATE[] = L"D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)";
  SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
  Arena arena = {0};
  bool created = with_errno(
      (!is_private || ConvertStringSecurityDescriptorToSecurityDescriptorW(
                          PRIVATE, SDDL_REVISION_1, &security.lpSecurityDescriptor, NULL)) &&
      CreateDirectoryW(system_path(&arena, path), &security));
  LocalFree(security.lpSecurityDescriptor);
  arena_free(&arena);
  return created;
}

// The short spelling is ASCII, and so survives the arguments of a program that takes no Unicode.
char *system_temporary_directory(Arena *arena) {
  wchar_t path[MAX_PATH + 1] = L".";
  GetTempPathW(COUNT_OF(path), path);
  GetShortPathNameW(path, path, COUNT_OF(path));
  return to_utf8(arena, path);
}

Paths directory_names(Arena *arena, const char *path) {
  VEC(char *) names = {0};
  WIN32_FIND_DATAW entry;
  HANDLE search = FindFirstFileW(system_path(arena, path_join(arena, path, "*")), &entry);
  if (search == INVALID_HANDLE_VALUE) return (Paths){0};
  do
    if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0)
      PUSH(arena, names, to_utf8(arena, entry.cFileName));
  while (FindNextFileW(search, &entry));
  FindClose(search);
  return (Paths){names.at, (size_t)names.count};
}

char *unique_name(Arena *arena) {
  uint64_t random = 0;
  BCryptGenRandom(NULL, (UCHAR *)&random, sizeof random, BCRYPT_USE_SYSTEM_PREFERRED_RNG);
  return arena_format(arena, "%" PRIx64, random);
}
