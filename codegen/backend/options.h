// How LLVM and ptxas turn the LLVM dialect into machine code. All zeros is the default.
#pragma once

#include "utils/words.h"

typedef struct BackendOptions {
  const char *ptx_version; // "8.4"; null follows the installed ptxas.
  const char *ptxas;       // Its path; null searches for one that knows the target.
  const char *libdevice;   // Likewise.
  Strings libraries;       // Other LLVM modules that define external functions.
  Strings ptxas_flags;
  int max_registers; // Per thread; 0 leaves it to ptxas.
  bool no_line_info;
  bool debug_info; // Full debug information, with LLVM's and ptxas's optimizations off.
  bool no_fma;     // Never contract a multiply and an add.
  bool ptxas_log;  // Print ptxas's log of registers and spills.
  bool may_write_cache;
} BackendOptions;
