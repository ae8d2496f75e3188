// Runs PTX on the first GPU that the driver shows.
#pragma once

#include "exec/launch/launch.h"

// Whether cuda_run() has a GPU to use; if not, the fault says why and names the other devices.
bool cuda_available(Fault *fault);

// Holds the launch to the limits of `target`, the PTX's own, even on a larger card. The metadata
// must name the entry. Generated buffers cannot grow here: they keep the extent that they have.
// The driver, not this, writes what the kernel prints, and the text of a failed assertion.
bool cuda_run(const char *ptx, const GpuKind *target, const Launch *launch, Fault *fault);
