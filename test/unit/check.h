// Checks for unit tests. A failed check prints its line and the test goes on; `main` ends with
// `return check_status();`.
#pragma once

#include <stdbool.h>
#include <stdio.h>

static int failed_checks;

static inline bool check_true(bool holds, const char *file, int line, const char *claim) {
  if (holds) return true;
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, claim);
  failed_checks++;
  return false;
}

static inline bool check_equal(long long actual, long long expected, const char *file, int line,
                               const char *claim) {
  if (check_true(actual == expected, file, line, claim)) return true;
  fprintf(stderr, "  got %lld (%#llx), expected %lld (%#llx)\n", actual, actual, expected,
          expected);
  return false;
}

// Reads back as a string what was written to a tmpfile(), and closes it.
static inline void take_printed(FILE *file, char *text, size_t capacity) {
  bool is_readable = file && fseek(file, 0, SEEK_SET) == 0;
  text[is_readable ? fread(text, 1, capacity - 1, file) : 0] = '\0';
  if (file) fclose(file);
}

static inline int check_status(void) { return failed_checks != 0; }

#define CHECK(claim) check_true(claim, __FILE__, __LINE__, #claim)
#define CHECK_EQ(actual, expected)                                                                 \
  check_equal((long long)(actual), (long long)(expected), __FILE__, __LINE__,                      \
              #actual " == " #expected)
