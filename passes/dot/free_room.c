#include "passes/dot/free_room.h"

#include "analysis/pressure.h"
#include "dialects/ttg/encoding.h"
#include "dialects/ttg/module.h"
#include "dialects/types.h"
#include "gpu/conversion.h"
#include "utils/bits.h"

// TUNING: set low on purpose, since too few registers here only leave some room unused.
enum { LEAST_OTHER_REGISTERS = 32 };

int64_t free_shared_room(Lifetimes *memory, Op module, const Target *target) {
  int warps = MAX(1, module_num_warps(module));
  int64_t registers = peak_registers(memory->arena, module) + LEAST_OTHER_REGISTERS;
  int64_t blocks =
      MIN(target_resident_blocks(target, pack_buffers(memory)),
          REGISTERS_PER_BLOCK / WARP_SIZE / warps / MIN(registers, register_limit(warps)));
  // The final packing may differ a little, and must not fail for that.
  return MIN(target_shared_bytes_each(target, MAX(1, blocks)),
             target->shared_bytes - SCRATCH_BUDGET_BYTES);
}

static bool holds_any(Buffers set, Buffers wanted) {
  FOR_EACH (member, set)
    FOR_EACH (buffer, wanted)
      if (*member == *buffer) return true;
  return false;
}

bool reserve_within(Lifetimes *memory, int64_t room, Type type, Op first, Op last,
                    Buffers replaced) {
  Buffer *buffer = reserve_buffer(memory, shared_bytes(type), first, last);
  if (is_memdesc(type)) buffer->alignment = shared_alignment(memdesc_of(type).encoding);
  for (int i = 0; replaced.count && i < memory->flow.points.count; i++)
    if (holds_any(memory->live[i], replaced) && !holds_any(memory->live[i], (Buffers){&buffer, 1}))
      PUSH(memory->arena, memory->live[i], buffer);
  if (buffers_fit_in(memory, replaced, room)) return true;
  buffer->bytes = 0;
  return false;
}
