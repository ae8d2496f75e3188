// A finished bisection as a document. `command` reproduces the failure, and may be null.
#pragma once

#include "debug/bisection.h"

const char *finding_json(const Bisection *bisection, const char *command);
// One page that loads nothing and has no script.
const char *finding_html(const Bisection *bisection, const char *command);
