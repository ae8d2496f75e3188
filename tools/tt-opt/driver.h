// mlir-opt's command line and main loop, in steps that C can call.
#pragma once

#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

// Declares our flags and MLIR's. --help lists the passes, and the flags that `is_shown` accepts.
void driver_declare_flags(MlirDialectRegistry registry, bool (*is_shown)(const char *flag),
                          void (*print_version)(void));
// False after printing a usage error. Ends the process after --help or --version.
bool driver_parse_flags(int argc, char **argv, const char *overview);

const char *driver_input_path(void);
const char *driver_output_path(void);
// The value of a shared pass option's flag; null if it was not given.
const char *driver_shared_flag(int shared_option);
// False for a flag that only lists passes or dialects.
bool driver_reads_input(void);

bool driver_runs_reproducer(void);
// Whether diagnostics are checked against comments rather than printed.
bool driver_verifies_diagnostics(void);

typedef enum DriverResult { DRIVER_SUCCEEDED, DRIVER_FAILED, DRIVER_BAD_PIPELINE } DriverResult;

// May change the passes once the flags have set them up. False is a usage error, which it printed.
typedef struct PipelineHook {
  bool (*adjust)(MlirPassManager manager, void *data);
  void *data;
} PipelineHook;

void driver_disable_threads(MlirPassManager manager);

// Parses, runs the passes and prints to `write`. The text ends in a NUL.
DriverResult driver_run(MlirDialectRegistry registry, const char *name, const char *text,
                        size_t size, PipelineHook hook, MlirStringCallback write, void *write_data);

#ifdef __cplusplus
}
#endif
