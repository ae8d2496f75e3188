// What a stage of Triton's log must get right by itself.
#pragma once

#include "debug/bisection.h"

// Runs it where it can be: in ref, or as PTX.
Judgement *run_stage(Bisection *bisection, const Snapshot *snapshot);

// For any snapshot but the first, once there is an answer.
Strictness strictness_of(Bisection *bisection, const Snapshot *snapshot);

// Holds the PTX to whatever the last stage of the LLVM dialect keeps to, if there is one.
Judgement *run_final_ptx(Bisection *bisection, Ptx ptx, const Snapshot *last_llvm);
