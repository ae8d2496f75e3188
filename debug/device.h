// What runs a kernel: the IR interpreter, the PTX simulator or a GPU.
#pragma once

#include "exec/launch/launch.h"
#include "gpu/target.h"

typedef enum Device { DEVICE_REF, DEVICE_SIM, DEVICE_CUDA, DEVICE_COUNT } Device;

const char *device_name(Device device);
bool device_parse(const char *name, Device *device, Error *error);

GpuKind gpu_of(const Target *target);
