// What the tools share: their command lines, their exit statuses and their way of printing errors.
#pragma once

#include "include/tt-opt/compile.h"
#include "utils/flags.h"

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

// Parses a command line that names one input file. Returns false when the tool should end with
// `*status`: after --help, --version or a usage error, which it has printed.
bool flags_parse(const CommandLine *line, int argc, char **argv, const char **input, int *status);

// Prints "TOOL: error: ..." with a pointer to --help, and returns STATUS_USAGE.
int usage_error(const char *tool, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Prints the error, and returns STATUS_FAILED.
int report_failure(const char *tool, const Error *error);
// Prints "TOOL: note: ..." for each.
void print_notes(const char *tool, Strings notes);
// A handler that writes to stderr.
void print_diagnostic(const TtDiagnostic *diagnostic, void *unused);

void print_version(const char *tool);
