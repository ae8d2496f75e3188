// One set of generated inputs hides many faults: its sizes are all alike, and its values small and
// finite. So a search that finds nothing goes on through more of them.
#pragma once

#include "debug/bisection.h"

// Set 0 is the request itself, and so tt-run's inputs.
InputRequest input_set(const InputRequest *given, int number);

// For a search that found nothing on generated inputs: tries the later sets on the last module and
// PTX that were good. If one shows a fault it stays, with no answer yet, and the search should
// start again.
bool bisection_vary_inputs(Bisection *bisection);
