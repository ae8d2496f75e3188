// The input is a layout attribute, which a small kernel gives to a tensor or to a buffer.
#include "test/fuzz/compile.h"

const unsigned BYTE_MUTATIONS = 30;

#define KERNEL                                                                                     \
  "#fuzzed = %s\n"                                                                                 \
  "!plain = tensor<32x32xf16, #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8], "     \
  "warpsPerCTA = [4, 1], order = [1, 0]}>>\n"                                                      \
  "!tensor = tensor<32x32xf16, #fuzzed>\n"                                                         \
  "!buffer = %s\n"                                                                                 \
  "module attributes {\"ttg.num-warps\" = 4 : i32, \"ttg.threads-per-warp\" = 32 : i32} {\n"       \
  "tt.func public @kernel(%%scalar: f16) {\n"                                                      \
  "%%x = tt.splat %%scalar : f16 -> !plain\n"                                                      \
  "%%y = tt.elementwise_inline_asm \"mov.b16 $0, $1;\" {constraints = \"=h,h\", "                  \
  "packed_element = 1 : i32, pure = false} %%x : !plain -> !plain\n"                               \
  "%s"                                                                                             \
  "tt.print \"\" {hex = false, isSigned = array<i32: 0>} : %%z : %s\n"                             \
  "tt.return\n}\n}\n"

static const char CONVERT[] = "%z = ttg.convert_layout %y : !plain -> !tensor\n";
static const char STAGE[] = "%b = ttg.local_alloc %y : (!plain) -> !buffer\n"
                            "%z = ttg.local_load %b : !buffer -> !plain\n";
static const char BUFFER[] = "!ttg.memdesc<32x32xf16, #fuzzed, #ttg.shared_memory>";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  const char *layout = arena_string(&arena, (const char *)data, size);
  run_and_compile(&arena, strstr(layout, "shared")
                              ? arena_format(&arena, KERNEL, layout, BUFFER, STAGE, "!plain")
                              : arena_format(&arena, KERNEL, layout, "i32", CONVERT, "!tensor"));
  arena_free(&arena);
  return 0;
}
