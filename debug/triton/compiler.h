// Triton's own compiler as the subject of a search. It runs in a Python process, which starts when
// it is first needed and again after a crash.
#pragma once

#include "debug/bisection.h"

// `python` has Triton and this project's package; null is python3.
TritonProcess *triton_process_create(Arena *arena, const char *python);
void triton_process_stop(TritonProcess *triton);
// The flags that choose the options' Triton and how it is used, each after a space. The pass
// settings are not among them.
const char *triton_process_flags(Arena *arena, const JudgeOptions *options);

// Has the options' Triton compile the module up to `last_stage`, and judges the result, as that of
// one pass. Never null; the search may have failed.
Bisection *judge_triton(Arena *arena, const JudgeOptions *options, const char *name,
                        const char *text, Stage last_stage);
// If that is bad, has it compile again with a log, which takes ten times as long, and bisects that.
Bisection *bisect_triton(Arena *arena, const JudgeOptions *options, const char *name,
                         const char *text, Stage last_stage);
