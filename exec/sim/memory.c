// Loads and stores. Cache operators, eviction policies and memory orders are checked against the
// target and then change nothing, since every access takes effect at once.
#include "exec/sim/races.h"

enum { MAX_ACCESS_BYTES = 32 };

static Request request_for(const Step *step, Use use, const uint8_t *stored) {
  uint32_t size = (uint32_t)(step->modifiers->types[0].bits / 8 * step->modifiers->vector);
  return (Request){step->instruction->space, use, size, size, stored};
}

static bool run_load(Step *step) {
  const Modifiers *modifiers = step->modifiers;
  const PtxType type = modifiers->types[0];
  int bytes = type.bits / 8;
  Request request = request_for(step, USE_READ, NULL);
  FOR_LANES (lane, step->lanes) {
    const uint8_t *from = sim_reach(step, &request, lane, step->in[0][lane]);
    if (!from || !sim_watch(step, &request, lane, step->in[0][lane], from)) return false;
    for (int i = 0; i < modifiers->vector; i++, from += bytes)
      step->out[i][lane] = extend(&type, load_bits(from, bytes));
  }
  return !has_flag(modifiers, FLAG_POLLS) || sim_poll(step);
}

static bool run_store(Step *step) {
  int bytes = step->modifiers->types[0].bits / 8;
  uint8_t stored[MAX_ACCESS_BYTES];
  Request request = request_for(step, USE_WRITE, stored);
  FOR_LANES (lane, step->lanes) {
    uint8_t *element = stored;
    for (int i = 0; i < step->modifiers->vector; i++, element += bytes)
      store_bits(element, bytes, step->in[1 + i][lane]);
    uint8_t *to = sim_reach(step, &request, lane, step->in[0][lane]);
    if (!to || !sim_watch(step, &request, lane, step->in[0][lane], to)) return false;
    memcpy(to, stored, request.size);
  }
  return true;
}

// A policy is an opaque value.
LANEWISE(create_policy) {
  (void)x;
  return 0;
}

#define NARROW "b8|b16|b32|u8|u16|u32|s8|s16|s32|f32"
#define WIDE "b64|u64|s64|f64"
#define LOAD_SPACES "global|local|const|param|param::entry|param::func|" CLUSTER_SPACE
#define STORE_SPACES "global|local|param|param::func|" CLUSTER_SPACE
#define L1_POLICIES                                                                                \
  "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
#define L2_POLICIES "L2::evict_normal|L2::evict_unchanged|L2::evict_first|L2::evict_last"
#define LOAD_HINTS " L2::cache_hint? " PREFETCH_SIZES "?"

// A vector has at most 16 bytes, or 32 in global memory from sm_100 on.
#define ANY_SPACE(words, ...)                                                                      \
  FORM(words " v2|v4? " NARROW, __VA_ARGS__), FORM(words " v2? " WIDE, __VA_ARGS__)
#define GLOBAL(words, ...)                                                                         \
  ANY_SPACE(words, __VA_ARGS__),                                                                   \
      FORM(words " v8 b32|u32|s32|f32", __VA_ARGS__, .since = {100, 88}),                          \
      FORM(words " v4 " WIDE, __VA_ARGS__, .since = {100, 88})
#define LOAD "=v+ m h"
#define STORE "m v+ h"

const Form ptx_memory_forms[] = {
    ANY_SPACE("ld weak? " LOAD_SPACES " ca|cg|cs|lu|cv?", LOAD, run_load),
    GLOBAL("ld weak? global? ca|cg|cs|lu|cv|" L1_POLICIES "?" LOAD_HINTS, LOAD, run_load),
    GLOBAL("ld global nc ca|cg|cs|" L1_POLICIES "?" LOAD_HINTS, LOAD, run_load),
    GLOBAL("ld volatile global? " PREFETCH_SIZES "?", LOAD, run_load),
    ANY_SPACE("ld volatile " CLUSTER_SPACE, LOAD, run_load),
    GLOBAL("ld relaxed|acquire " SCOPES " global? " L1_POLICIES "?" LOAD_HINTS, LOAD, run_load),
    ANY_SPACE("ld relaxed|acquire " SCOPES " " CLUSTER_SPACE, LOAD, run_load),
    ANY_SPACE("ldu global?", LOAD, run_load),

    ANY_SPACE("st weak? " STORE_SPACES " wb|cg|cs|wt?", STORE, run_store),
    GLOBAL("st weak? global? wb|cg|cs|wt|" L1_POLICIES "? L2::cache_hint?", STORE, run_store),
    GLOBAL("st volatile global?", STORE, run_store),
    ANY_SPACE("st volatile " CLUSTER_SPACE, STORE, run_store),
    GLOBAL("st relaxed|release " SCOPES " global? " L1_POLICIES "? L2::cache_hint?", STORE,
           run_store),
    ANY_SPACE("st relaxed|release " SCOPES " " CLUSTER_SPACE, STORE, run_store),

    FORM("prefetch global|local? L1|L2", "m", sim_do_nothing),
    FORM("prefetch global? L2::evict_last|L2::evict_normal", "m", sim_do_nothing,
         .since = {80, 74}),
    FORM("prefetchu L1", "m", sim_do_nothing),
    FORM("createpolicy fractional " L2_POLICIES " L2::evict_first|L2::evict_unchanged? b64",
         "=0 f?", run_create_policy, .since = {80, 74}),
    {0},
};
