#include "utils/words.h"

#include <string.h>

bool strings_contain(Strings strings, const char *wanted) {
  FOR_EACH (string, strings)
    if (!strcmp(*string, wanted)) return true;
  return false;
}
