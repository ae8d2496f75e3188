// Failures outside MLIR's diagnostics. A function that can fail takes an Error and returns false
// (or null) after filling it: `if (!file) return fail(error, "cannot open %s", path);`.
#pragma once

#include <stdbool.h>

enum { ERROR_MESSAGE_BYTES = 2048 };

typedef struct Error {
  char message[ERROR_MESSAGE_BYTES];
} Error;

// Replaces the message, which the arguments may quote.
void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// A macro, so that compilers and analyzers see that it is false.
#define fail(error, ...) (error_set(error, __VA_ARGS__), failure())
static inline bool failure(void) { return false; }
