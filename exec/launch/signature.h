// What a kernel takes: enough to give types to a launch file's arguments, or to invent some.
#pragma once

#include "exec/launch/launch.h"

// What a scalar, or the elements of a buffer, do in the kernel.
typedef enum {
  ROLE_STEERING, // It may form an address, a trip count, an assertion or a hint.
  ROLE_BOUND,    // A scalar that does none of that, but decides a mask or a branch.
  ROLE_DATA,
} ParameterRole;

typedef struct {
  const char *name; // from the source, or NULL
  ParameterKind kind;
  DataType type;           // of the scalar, or of the elements pointed to
  uint64_t divisibility;   // a hint that the argument must honour (bytes, for a pointer); 0 if none
  int rank;                // of a descriptor
  Contents contents;       // what a generated buffer should hold
  int64_t needed_multiple; // for the hints and descriptors that are made from it; 0 if none is
  ParameterRole role;
} Parameter;

typedef struct {
  const char *kernel;
  Parameter *at;
  int count;
  bool uses_axis[3]; // whether programs along that axis can differ
  // PTX keeps only widths: an i64 may be a pointer, an integer may be a float's bits, and a
  // descriptor may be spread over several parameters.
  bool widths_only;
} Signature;

typedef struct {
  Signature signature; // without the scratch pointers
  const char *target;  // as .target spells it
  int threads;         // from .reqntid or .maxntid; 0 if it has neither
} PtxHeader;

// Reads the declaration of the entry that the metadata names, which ends in `scratch_parameters`
// scratch pointers.
bool read_ptx_header(Arena *arena, const char *ptx, const KernelMetadata *metadata,
                     int scratch_parameters, PtxHeader *header, Error *error);
