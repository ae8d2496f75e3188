// The one place that knows how Triton's versions differ and how people save files. It rewrites a
// text into our syntax, which is Triton 3.6's, before MLIR parses it. No line moves, and columns
// can be mapped back, so diagnostics show what the user wrote.
#pragma once

#include "utils/platform.h"
#include "utils/vec.h"

typedef struct Source {
  const char *name;
  FileData original; // As UTF-8 with Unix line ends: what diagnostics quote.
  FileData text;     // What MLIR parses. The same bytes as `original` if nothing had to change.
  bool is_refused;   // Whether `text` holds a refusal in place of some of the IR.
  VEC(struct Shift) shifts;
} Source;

// Never fails: IR that we refuse by name becomes a module whose verifier gives the reason, at the
// right place. The bytes must end in a NUL and outlive the result. Bytecode passes through.
Source *source_read(Arena *arena, const char *name, const char *bytes, size_t size);

// Only the IR, with the damage of copying undone, and still in its own version's syntax.
FileData mended_text(Arena *arena, FileData saved);

// The column of `original` for a place in `text`. Both count from 1.
int source_original_column(const Source *source, int line, int column);

// UTF-8, UTF-16 or UTF-32, with any line ends, as UTF-8 with Unix line ends and no colour codes.
FileData decode_text(Arena *arena, const char *bytes, size_t size);

// The module attribute that carries a refusal.
#define REFUSAL_ATTRIBUTE "tt.refused"
