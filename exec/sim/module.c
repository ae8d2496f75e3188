// What a loaded module answers about itself, and the GPUs that it may be for.
#include "exec/sim/module.h"

#include <stdlib.h>

enum { KB = 1024 };

static const Gpu GPUS[] = {
    {"sm_60", 60, 50, 48 * KB},    {"sm_61", 61, 50, 48 * KB},     {"sm_62", 62, 50, 48 * KB},
    {"sm_70", 70, 60, 96 * KB},    {"sm_72", 72, 61, 96 * KB},     {"sm_75", 75, 63, 64 * KB},
    {"sm_80", 80, 70, 163 * KB},   {"sm_86", 86, 71, 99 * KB},     {"sm_87", 87, 74, 163 * KB},
    {"sm_89", 89, 78, 99 * KB},    {"sm_90", 90, 78, 227 * KB},    {"sm_90a", 90, 80, 227 * KB},
    {"sm_100", 100, 86, 227 * KB}, {"sm_100a", 100, 86, 227 * KB}, {"sm_100f", 100, 88, 227 * KB},
    {"sm_103", 103, 88, 227 * KB}, {"sm_103a", 103, 88, 227 * KB}, {"sm_103f", 103, 88, 227 * KB},
    {"sm_107", 107, 94, 227 * KB}, {"sm_107a", 107, 94, 227 * KB}, {"sm_107f", 107, 94, 227 * KB},
    {"sm_110", 110, 90, 227 * KB}, {"sm_110a", 110, 90, 227 * KB}, {"sm_110f", 110, 90, 227 * KB},
    {"sm_120", 120, 87, 99 * KB},  {"sm_120a", 120, 87, 99 * KB},  {"sm_120f", 120, 88, 99 * KB},
    {"sm_121", 121, 88, 99 * KB},  {"sm_121a", 121, 88, 99 * KB},  {"sm_121f", 121, 88, 99 * KB},
};

const Gpu *ptx_gpu(Name name) {
  for (int i = 0; i < COUNT_OF(GPUS); i++)
    if (name_is(name, GPUS[i].name)) return &GPUS[i];
  return NULL;
}

void sim_free(SimModule *module) {
  if (!module) return;
  Arena arena = module->arena; // the module lives in it
  arena_free(&arena);
}

const SimKernel *sim_kernel(const SimModule *module, const char *name, Fault *fault) {
  const SimKernel *found = NULL;
  int count = 0;
  FOR_EACH (function, module->functions) {
    if (!function->is_entry || !function->is_defined) continue;
    if (name && strcmp(name, function->kernel.name) != 0) continue;
    found = &function->kernel;
    count++;
  }
  if (count == 1) return found;
  if (name) fault_set(fault, FAULT_INVALID, "%s has no entry named '%s'", module->name, name);
  else if (count == 0) fault_set(fault, FAULT_INVALID, "%s has no entry", module->name);
  else fault_set(fault, FAULT_INVALID, "%s has %d entries; name one", module->name, count);
  return NULL;
}

static const char *source_path(const SimModule *module, SourcePlace place) {
  FOR_EACH (file, module->files)
    if (place.line > 0 && file->number == place.file) return file->path;
  return NULL;
}

void ptx_place_fault(const SimModule *module, const Instruction *instruction, Fault *fault) {
  const char *path = source_path(module, instruction->source);
  if (path) fault_place(&fault->source, path, instruction->source.line, instruction->source.column);
  FaultPlace *code = fault->source.file[0] ? &fault->code : &fault->source;
  fault_place(code, module->name, instruction->place.line, instruction->place.column);
}

PlaceText ptx_place_text(const SimModule *module, const Instruction *instruction) {
  PlaceText text;
  const char *path = source_path(module, instruction->source);
  snprintf(text.at, sizeof text.at, "%s:%d", path ? path : module->name,
           path ? instruction->source.line : instruction->place.line);
  return text;
}
