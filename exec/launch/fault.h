// Why a run stopped: what went wrong, where in the source, and in which program.
#pragma once

#include "exec/launch/memory.h"
#include "utils/text.h"

#include <stdio.h>

typedef enum {
  FAULT_NONE,
  FAULT_OUT_OF_BOUNDS,
  FAULT_MISALIGNED,
  FAULT_UNINITIALIZED, // shared memory that nothing wrote
  FAULT_ASYNC,         // shared memory that an asynchronous copy still owns
  FAULT_RACE,
  FAULT_DEADLOCK,
  FAULT_STEP_LIMIT,
  FAULT_ASSERT,      // a failed assertion or assumption, or a trap
  FAULT_HINT,        // a value is not what the kernel told the compiler
  FAULT_INVALID,     // the code or the launch breaks a rule of the target or of the IR
  FAULT_UNSUPPORTED, // the executor cannot run this; the code may be right
} FaultKind;

enum { FAULT_TEXT_BYTES = 1024 };

typedef struct {
  char file[FAULT_TEXT_BYTES]; // empty if unknown
  int line, column;
} FaultPlace;

// Plain data, so that it outlives the executor and the code that it ran.
typedef struct {
  FaultKind kind;
  char message[FAULT_TEXT_BYTES]; // includes the address, if there is one
  FaultPlace source;              // in the kernel's source: an op's location, or PTX's .loc
  FaultPlace code;                // in the file that ran, if that is another
  bool in_program;                // run_programs() sets this and `program`
  uint32_t program[3];
} Fault;

// Each of these sets the kind and the message, and returns false.
bool fault_set(Fault *fault, FaultKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// `what` is "load", "store", "atomic" or the like. The message says how far outside which buffer.
bool fault_out_of_bounds(Fault *fault, const Memory *memory, const char *what, uint64_t address,
                         uint64_t size);
bool fault_misaligned(Fault *fault, const Memory *memory, const char *what, uint64_t address,
                      uint64_t alignment);
bool fault_step_limit(Fault *fault, uint64_t limit);

void fault_place(FaultPlace *place, const char *file, int line, int column);

// Writes "FILE:LINE:COLUMN: error: MESSAGE, in program (X, Y, Z)", and the line if it can be read.
void fault_describe(const Fault *fault, Text *text);
void fault_print(const Fault *fault, FILE *stream);
