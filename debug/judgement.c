#include "debug/judgement.h"

#include <stdarg.h>

const char *verdict_name(Verdict verdict) {
  static const char *const names[VERDICT_COUNT] = {
      [VERDICT_NOT_RUN] = "not run",
      [VERDICT_UNCHANGED] = "unchanged",
      [VERDICT_GOOD] = "good",
      [VERDICT_SKIPPED] = "skipped",
      [VERDICT_CRASH] = "crash",
      [VERDICT_HANG] = "hang",
      [VERDICT_ERROR] = "error",
      [VERDICT_INVALID_IR] = "invalid IR",
      [VERDICT_WRONG_ANSWER] = "wrong answer",
      [VERDICT_SANITIZER] = "sanitizer",
      [VERDICT_TEST_FAILED] = "test failed",
  };
  return names[verdict];
}

void judgement_set(Judgement *judgement, Verdict verdict, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(judgement->fault.message, sizeof judgement->fault.message, format, arguments);
  va_end(arguments);
  judgement->verdict = verdict;
}
