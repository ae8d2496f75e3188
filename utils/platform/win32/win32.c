#include "utils/platform/win32/win32.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

wchar_t *to_utf16(Arena *arena, const char *text) {
  int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
  wchar_t *wide = NEW(arena, wchar_t, count + 1);
  MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
  return wide;
}

char *to_utf8(Arena *arena, const wchar_t *text) {
  int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
  char *narrow = NEW(arena, char, count + 1);
  WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
  return narrow;
}

wchar_t *system_path(Arena *arena, const char *path) {
  enum { LONGEST_PLAIN_DIRECTORY = MAX_PATH - 13 }; // Room must be left for an 8.3 name.
  wchar_t *given = to_utf16(arena, path);
  DWORD count = GetFullPathNameW(given, 0, NULL, NULL);
  wchar_t *full = NEW(arena, wchar_t, count + 1);
  if (!GetFullPathNameW(given, count, full, NULL)) return given;
  if (wcslen(full) <= LONGEST_PLAIN_DIRECTORY) return full;
  const char *plain = to_utf8(arena, full);
  if (starts_with(plain, "\\\\?\\") || starts_with(plain, "\\\\.\\")) return full;
  return to_utf16(arena, starts_with(plain, "\\\\") ? arena_format(arena, "\\\\?\\UNC%s", plain + 1)
                                                    : arena_format(arena, "\\\\?\\%s", plain));
}

HANDLE open_to_inspect(const wchar_t *path) {
  return CreateFileW(path, FILE_READ_ATTRIBUTES,
                     FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

static int errno_of(DWORD code) {
  switch (code) {
  case ERROR_FILE_NOT_FOUND:
  case ERROR_PATH_NOT_FOUND:
  case ERROR_INVALID_DRIVE:
  case ERROR_BAD_NETPATH: return ENOENT;
  case ERROR_ACCESS_DENIED: return EACCES;
  case ERROR_SHARING_VIOLATION:
  case ERROR_LOCK_VIOLATION: return EBUSY;
  case ERROR_ALREADY_EXISTS:
  case ERROR_FILE_EXISTS: return EEXIST;
  case ERROR_DISK_FULL: return ENOSPC;
  case ERROR_WRITE_PROTECT: return EROFS;
  case ERROR_DIRECTORY: return ENOTDIR;
  case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
  case ERROR_INVALID_NAME: return EINVAL;
  default: return EIO;
  }
}

bool with_errno(bool succeeded) {
  if (!succeeded) errno = errno_of(GetLastError());
  return succeeded;
}

bool fail_with_last_error(Error *error) {
  enum { LONGEST = 512 };
  DWORD code = GetLastError();
  wchar_t words[LONGEST];
  DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                code, 0, words, LONGEST, NULL);
  if (length == 0) return fail(error, "error %lu", code);
  while (length > 0 && wcschr(L".\r\n ", words[length - 1])) words[--length] = L'\0';
  Arena arena = {0};
  error_set(error, "%s", to_utf8(&arena, words));
  arena_free(&arena);
  return false;
}
