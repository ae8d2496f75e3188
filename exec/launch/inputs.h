// Turns what the user gave (a launch file, single arguments, or nothing) into a launch's grid,
// arguments and buffers, and reports on those buffers after the run.
#pragma once

#include "exec/launch/files.h"
#include "exec/launch/npy.h"
#include "exec/launch/signature.h"
#include "utils/outputs.h"
#include "utils/words.h"

typedef struct {
  const LaunchFile *file; // may be NULL
  const uint32_t *grid;   // three sizes that override the file's, or NULL
  Strings settings;       // "NAME=VALUE" or "INDEX=VALUE"; these override the file's too
  uint64_t seed;
  Contents values; // of the generated scalars and buffers that are only data
  bool is_varied;  // generated sizes are small and differ, by the seed, and there are more programs
  int negated;     // the scalar that is generated below zero, counted from 1; 0 for none
} InputRequest;

typedef struct {
  Buffer *buffer;
  const char *file_name; // what it is written as
  const char *path;      // where it was read; NULL if generated
  const char *identity;  // of that file, under any of its names
  Array array;           // as it was read
} Input;

typedef struct {
  VEC(Input) buffers;
  VEC(const char *) warnings;
  bool is_path_guessed; // something generated may decide an address, a mask or a branch
} Inputs;

// Sets the launch's grid and arguments, and adds buffers to its memory. The same request gives the
// same addresses and contents every time.
bool bind_inputs(Arena *arena, const InputRequest *request, const Signature *signature,
                 Launch *launch, Inputs *inputs, Error *error);

// Whether the user chose any argument, which ties the request to the kernel's parameters.
bool gives_arguments(const InputRequest *request);
// The same request for use anywhere: paths are absolute, and parameters go by index, as their names
// are lost with a module's locations.
InputRequest portable_request(Arena *arena, const InputRequest *request,
                              const Signature *signature);

// Undoes a run. Generated buffers keep the extent that it gave them.
void restore_inputs(const Inputs *inputs);

// The grid and the scalar arguments, as flags that would give them.
const char *launch_flags(Arena *arena, const Launch *launch, const Signature *signature);

// The flags that would make this request, each after a space.
const char *request_flags(Arena *arena, const InputRequest *request);

// Keeps outputs off the launch file, and off every array that the request names.
void protect_request(const InputRequest *request, Outputs *outputs);

// Whether each buffer would get a file of its own, inside `directory`, that replaces no input.
bool plan_buffer_files(const Inputs *inputs, const char *directory, Outputs *outputs, Error *error);
// Writes all of them, or none.
bool write_buffer_files(const Inputs *inputs, const char *directory, Outputs *outputs,
                        Error *error);

// A few lines for each buffer that changed.
const char *summarize_changes(Arena *arena, const Inputs *inputs);
