// The PTX simulator and sanitizer. It is written from the PTX ISA and uses none of the compiler's
// tables, so that one mistake cannot hide in both.
#pragma once

#include "exec/launch/launch.h"

typedef struct SimModule SimModule;

typedef struct {
  const char *name;
  uint32_t size; // in bytes
  bool is_float;
  bool is_pointer; // declared with .ptr; a plain .u64 may be an address too
} SimParameter;

// Lives as long as its module.
typedef struct {
  const char *name;
  const SimParameter *parameters;
  int parameter_count;
  int required_threads; // from .reqntid; 0 if it has none
} SimKernel;

// Parses and checks PTX; `name` stands for the text in faults. Neither string is kept. Returns NULL
// after filling `fault`. A module never changes, so threads may run it at the same time.
SimModule *sim_load(const char *ptx, const char *name, Fault *fault);
void sim_free(SimModule *module);

// The entry with this name, or the only one if `name` is NULL. Returns NULL after filling `fault`.
const SimKernel *sim_kernel(const SimModule *module, const char *name, Fault *fault);

// Runs the kernel that the launch's metadata names, with 32 threads for each of its num_warps. Adds
// scratch, and the .global variables that the code uses, to the launch's memory.
bool sim_run(const SimModule *module, const Launch *launch, Fault *fault);
