// The trials of a bisection. One that cannot be started sets the bisection's error.
#pragma once

#include "debug/bisection.h"

// Runs the snapshot's pass on `before`. If all goes well, its verdict is "not run".
void trial_of_pass(Bisection *bisection, const char *before, Snapshot *snapshot);

// Runs the snapshot's module and compares the answer. For sim and cuda it is first lowered, with no
// optimization.
Judgement *trial_on_device(Bisection *bisection, const Snapshot *snapshot, Device device);
// The same for PTX and its metadata, which `name` stands for.
Judgement *trial_of_ptx(Bisection *bisection, const char *name, const char *ptx,
                        const char *metadata, Device device);
// Only parses and verifies it; "skipped" if that fails.
Judgement *trial_of_reading(Bisection *bisection, const Snapshot *snapshot);

Judgement *trial_by_test(Bisection *bisection, const Snapshot *snapshot);
// The word for the module's path takes the place of each "{}", or else comes last.
const char *test_command(Arena *arena, const char *test, const char *word);

// Runs this snapshot for the answer that all others are held to. The first trial on a device calls
// it with the input, if nobody has.
void settle_answer(Bisection *bisection, const Snapshot *snapshot);

// Sets the bisection's error if there is no GPU to judge on.
bool check_gpu(Bisection *bisection);
