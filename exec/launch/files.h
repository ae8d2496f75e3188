// The two JSON files of a launch: the launch file, and the compiler's metadata. An error names the
// file and the field. Results live in the arena.
#pragma once

#include "exec/launch/launch.h"

typedef enum {
  GIVEN_NOTHING, // so one is generated
  GIVEN_NUMBER,
  GIVEN_FILE,
  GIVEN_ZEROS, // a generated buffer of zeros
  GIVEN_TYPE,  // a generated buffer, of the element type in `text`
} GivenKind;

// An argument as the user gave it, before a parameter gives it a type.
typedef struct {
  GivenKind kind;
  const char *field;     // for errors: "launch.json: args[2]"
  const char *text;      // the number, or the file's path
  int64_t offset;        // in the file's elements
  Descriptor descriptor; // of rank 0 if there is none
} GivenArgument;

// Zero stands for an option that the file leaves out.
typedef struct {
  const char *path;
  uint32_t grid[3];
  int num_warps, num_stages, num_ctas;
  GivenArgument *arguments;
  int argument_count;
} LaunchFile;

bool read_launch_file(Arena *arena, const char *path, LaunchFile *file, Error *error);

// The most programs along an axis.
uint32_t grid_limit(int axis);

// Also gives the number of scratch pointers that the entry takes. That is two, unless the file is
// from an older Triton, which has a key for the size of each one that it passes.
bool read_metadata(Arena *arena, const char *path, KernelMetadata *metadata,
                   int *scratch_parameters, Error *error);
// The same from text, which `name` stands for in errors.
bool parse_metadata(Arena *arena, const char *name, const char *text, KernelMetadata *metadata,
                    int *scratch_parameters, Error *error);
