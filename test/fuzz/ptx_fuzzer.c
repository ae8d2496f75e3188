// PTX, through both of its readers and a short run in the simulator.
#include "exec/sim/sim.h"
#include "gpu/target.h"
#include "test/fuzz/fuzzer.h"

const unsigned BYTE_MUTATIONS = 40;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  enum { SHARED_BYTES = 16 << 10 };
  Arena arena = {0};
  const char *ptx = arena_string(&arena, (const char *)data, size);
  Launch launch = {.metadata = {.num_warps = 1, .num_ctas = 1, .shared = SHARED_BYTES}};
  PtxHeader header;
  Error error;
  Fault fault = {0};
  SimModule *module = sim_load(ptx, "input", &fault);
  if (read_ptx_header(&arena, ptx, &launch.metadata, SCRATCH_PARAMETER_COUNT, &header, &error) &&
      module) {
    if (header.threads >= WARP_SIZE) launch.metadata.num_warps = header.threads / WARP_SIZE;
    if (launch_briefly(&arena, &header.signature, &launch)) sim_run(module, &launch, &fault);
  }
  if (module) sim_free(module);
  memory_destroy(launch.memory);
  arena_free(&arena);
  return 0;
}
