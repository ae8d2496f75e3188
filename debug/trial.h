// The trials of a bisection. One that cannot be started sets the bisection's error.
#pragma once

#include "debug/bisection.h"

// Runs the snapshot's pass on `before`. If all goes well, its verdict is "not run".
void trial_of_pass(Bisection *bisection, const char *before, Snapshot *snapshot);
// Only parses and verifies it; "skipped" if that fails.
Judgement *trial_of_reading(Bisection *bisection, const Snapshot *snapshot);

// Runs the reference's module on its inputs, and completes the reference. The outcome's fault says
// why there is no answer; its text gives the grid and the scalars as tt-run's flags.
const Outcome *trial_of_reference(Bisection *bisection);
// Makes this snapshot the reference. The first trial on a device calls it with the input, if nobody
// has.
void settle_answer(Bisection *bisection, int snapshot);

// Runs the snapshot's module and compares the answer. For sim and cuda it is first lowered, with no
// optimization.
Judgement *trial_on_device(Bisection *bisection, const Snapshot *snapshot, Device device);
Judgement *trial_of_ptx(Bisection *bisection, Ptx ptx, Device device, Strictness strictness);
// Where the options have PTX run.
Device ptx_device(const JudgeOptions *options);
// Seconds for a trial that compiles or runs a kernel.
double run_timeout(const JudgeOptions *options);

double test_timeout(const Bisection *bisection);
Judgement *trial_by_test(Bisection *bisection, const Snapshot *snapshot);
// The word for the module's path takes the place of each "{}", or else comes last.
const char *test_command(Arena *arena, const char *test, const char *word);

// Sets the bisection's error if it is to judge on a GPU and there is none.
bool check_gpu(Bisection *bisection);
