// Makes room where the operands of many dots wait in shared memory at once.
#pragma once

#include "passes/pass.h"

// Until the module fits, takes the buffer that waits longest and writes it anew before each read
// instead. Its tile stays in registers meanwhile.
void fit_buffers(const PassRun *run);
