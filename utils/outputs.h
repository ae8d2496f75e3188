// The files that one run writes. None may overwrite an input or another output, under any spelling
// or link, and either all are written or none is.
//
//   Outputs outputs = {arena};
//   outputs_protect(&outputs, input);
//   if (!outputs_plan(&outputs, "-o", path, &error)) ...  // Before the work: a usage error.
//   outputs_add(&outputs, "-o", path, bytes, size);
//   if (!outputs_write(&outputs, &error)) ...
#pragma once

#include "utils/error.h"
#include "utils/vec.h"

typedef struct Outputs {
  Arena *arena;
  VEC(struct NamedFile) files;
} Outputs;

// A path of "-" is standard input or output, and a null path is passed over. The strings and the
// bytes must live until the outputs are written.

void outputs_protect(Outputs *outputs, const char *input);
// Fails if the path names an input, or an output that was planned before.
bool outputs_plan(Outputs *outputs, const char *flag, const char *path, Error *error);
// Gives a file its contents. It need not have been planned.
void outputs_add(Outputs *outputs, const char *flag, const char *path, const void *bytes,
                 size_t size);
// Checks every file that has contents, and writes them.
bool outputs_write(const Outputs *outputs, Error *error);
