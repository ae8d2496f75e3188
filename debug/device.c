#include "debug/device.h"

#include <string.h>

const char *device_name(Device device) {
  static const char *const names[DEVICE_COUNT] = {"ref", "sim", "cuda"};
  return names[device];
}

bool device_parse(const char *name, Device *device, Error *error) {
  for (*device = 0; *device < DEVICE_COUNT; ++*device)
    if (!strcmp(name, device_name(*device))) return true;
  return fail(error, "--device takes ref, sim or cuda, not '%s'", name);
}

GpuKind gpu_of(const Target *target) {
  return (GpuKind){target->name, target->capability, target->arch_specific, target->shared_bytes};
}
