// wgmma, tensor copies and clusters: a correct kernel of each, and what is reported when one of its
// lines is deleted.
#include "test/unit/sim_check.h"

enum { NONE = -1, OUTPUT_BYTES = 8192, OUTPUT_WORD = OUTPUT_BYTES / 8 };

typedef struct {
  const char *line; // how the deleted line starts
  FaultKind kind;
  const char *message;
} Deletion;

static void check_deletions(TestKernel kernel, const char *const *lines, int line_count,
                            const Deletion *deletions, int count) {
  Arena arena = {0};
  kernel.on_gpu = false;
  for (const Deletion *deletion = deletions; deletion < deletions + count; deletion++) {
    int line = 0;
    while (line < line_count && strncmp(lines[line], deletion->line, strlen(deletion->line)) != 0)
      line++;
    kernel.body = lines_without(&arena, lines, line_count, line);
    check_stops(&kernel, deletion->kind, deletion->message);
  }
  arena_free(&arena);
}

static bool check_whole(TestKernel kernel, const char *const *lines, int count,
                        TestResult *result) {
  Arena arena = {0};
  kernel.body = lines_without(&arena, lines, count, NONE);
  bool ran = check_runs(&kernel, result);
  arena_free(&arena);
  return ran;
}

// D = 2 A B - A B. The input holds A (64x16) and then B (16x8, by columns) as plain 8x8 tiles; the
// second multiply takes A from registers.
static const char *const MULTIPLY[] = {
    "mad.wide.u32 d1, t, 16, buffer; mov.u32 r9, smem; mad.lo.u32 r1, t, 16, r9;",
    "ld.global.v4.b32 {r4, r5, r6, r7}, [d1]; st.shared.v4.b32 [r1], {r4, r5, r6, r7};",
    "setp.lt.u32 p0, t, 16; @p0 ld.global.v4.b32 {r4, r5, r6, r7}, "
    "[d1+2048]; @p0 st.shared.v4.b32 [r1+2048], {r4, r5, r6, r7};",
    "fence.proxy.async;",
    "bar.sync 0;",
    "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r4, r6, r5, r7}, [r1];",
    "shr.u32 r9, r9, 4; cvt.u64.u32 d2, r9; or.b64 d2, d2, 16 << 32 | 8 << 16; add.u64 d3, d2, "
    "128;",
    "wgmma.fence.sync.aligned;",
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r10, r11, r12, r13}, d2, d3, 0, 1, 1, 0, "
    "0;",
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r10, r11, r12, r13}, d2, d3, 1, -1, -1, 0, "
    "0;",
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r10, r11, r12, r13}, {r4, r5, r6, r7}, d3, "
    "1, -1, 1, 0;",
    "wgmma.commit_group.sync.aligned;",
    "wgmma.wait_group.sync.aligned 0;",
    "st.global.v4.f32 [d1+8192], {r10, r11, r12, r13};",
    "bar.sync 1;",
    "st.shared.b32 [smem+2048], 0;",
};

static int a_at(int m, int k) { return (m * 5 + k * 3) % 7 - 3; }
static int b_at(int k, int n) { return (k * 2 + n * n) % 5 - 2; }

static int tiled(int line, int k) { return line / 8 * 128 + k / 8 * 64 + line % 8 * 8 + k % 8; }

static void check_product(const TestResult *result) {
  for (int t = 0; t < 128; t++) {
    for (int i = 0; i < 4; i++) {
      int m = t / 32 * 16 + t % 32 / 4 + i / 2 * 8, n = t % 4 * 2 + i % 2, sum = 0;
      for (int k = 0; k < 16; k++) sum += a_at(m, k) * b_at(k, n);
      uint64_t word = result->words[OUTPUT_WORD + t * 2 + i / 2];
      if (!CHECK(f32_from_bits((uint32_t)(word >> i % 2 * 32)) == (float)sum)) return;
    }
  }
}

static void test_multiply(TestKernel kernel) {
  uint16_t input[(64 + 8) * 16];
  for (int k = 0; k < 16; k++) {
    for (int m = 0; m < 64; m++) input[tiled(m, k)] = f32_to_f16((float)a_at(m, k));
    for (int n = 0; n < 8; n++) input[tiled(64 + n, k)] = f32_to_f16((float)b_at(k, n));
  }
  kernel.warps = 4;
  kernel.input = input;
  kernel.input_size = sizeof input;
  TestResult result;
  if (check_whole(kernel, MULTIPLY, COUNT_OF(MULTIPLY), &result)) check_product(&result);
  static const Deletion deletions[] = {
      {"fence", FAULT_ASYNC, "no fence.proxy.async since the st.shared"},
      {"bar.sync 0", FAULT_RACE, "wgmma"},
      {"wgmma.fence", FAULT_ASYNC, "no wgmma.fence"},
      {"wgmma.commit", FAULT_ASYNC, "reads an accumulator register"},
      {"wgmma.wait", FAULT_ASYNC, "reads an accumulator register"},
      {"bar.sync 1", FAULT_RACE, "wgmma"},
  };
  check_deletions(kernel, MULTIPLY, COUNT_OF(MULTIPLY), deletions, COUNT_OF(deletions));

  enum { BEFORE_WAIT = 12 };
  static const char *const TOO_EARLY[][2] = {
      {"add.u32 r5, t, 1;", "overwrites an operand register"},
      {"mov.b32 r20, r10; add.f32 r20, r20, r20;", "add.f32 by warp"},
      {"st.shared.b32 [r1], 0;", "asynchronous wgmma"},
  };
  Arena arena = {0};
  kernel.on_gpu = false;
  for (int i = 0; i < COUNT_OF(TOO_EARLY); i++) {
    kernel.body = arena_format(&arena, "%s%s", lines_without(&arena, MULTIPLY, BEFORE_WAIT, NONE),
                               TOO_EARLY[i][0]);
    check_stops(&kernel, FAULT_ASYNC, TOO_EARLY[i][1]);
  }
  arena_free(&arena);
}

#define SET(field, operands) "@p0 tensormap.replace.tile." field ".shared::cta.b1024." operands ";"

// The input is a 6x12 f32 tensor with rows of 64 bytes. A swizzled 8x8 box that overhangs it is
// loaded and shown as it lies; then a box of thread numbers is added to the last rows.
static const char *const TENSOR[] = {
    "setp.eq.u32 p0, t, 0; setp.eq.u32 p1, warp, 0; add.u64 d1, buffer, 4096;",
    "@p1 st.shared.b32 [slot+1024], 0; bar.warp.sync -1;",
    SET("global_address", "b64 [smem+1024], buffer") SET("rank", "b32 [smem+1024], 1")
        SET("box_dim", "b32 [smem+1024], 0, 8") SET("box_dim", "b32 [smem+1024], 1, 8")
            SET("global_dim", "b32 [smem+1024], 0, 12") SET("global_dim", "b32 [smem+1024], 1, 6"),
    SET("element_stride", "b32 [smem+1024], 0, 1") SET("element_stride", "b32 [smem+1024], 1, 1")
        SET("elemtype", "b32 [smem+1024], 7") SET("swizzle_mode", "b32 [smem+1024], 1")
            SET("fill_mode", "b32 [smem+1024], 1") SET("global_stride", "b64 [smem+1024], 0, 64"),
    "@p1 tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
    "[d1], [smem+1024], 128;",
    "fence.proxy.tensormap::generic.acquire.gpu [d1], 128;",
    "@p0 mbarrier.init.shared::cta.b64 [smem+512], 1;",
    "bar.sync 0;",
    "@p0 mbarrier.arrive.expect_tx.shared::cta.b64 _, [smem+512], 256;",
    "mov.b32 r2, 8; mov.b32 r3, -1; @p0 cp.async.bulk.tensor.2d.shared::cluster.global."
    "mbarrier::complete_tx::bytes [smem], [d1, {r2, r3}], [smem+512];",
    "WAIT: mbarrier.try_wait.parity.shared::cta.b64 p2, [smem+512], 0; @!p2 bra WAIT;",
    "ld.shared.f32 r1, [slot]; st.global.b32 [mine+8192], r1;",
    "cvt.rn.f32.u32 r1, t; st.shared.f32 [slot], r1;",
    "fence.proxy.async.shared::cta;",
    "bar.sync 1;",
    "mov.b32 r2, 0; mov.b32 r3, 4; @p0 cp.reduce.async.bulk.tensor.2d.global.shared::cta.add."
    "bulk_group [d1, {r2, r3}], [smem]; cp.async.bulk.commit_group;",
    "cp.async.bulk.wait_group 0;",
    "bar.sync 2; st.shared.b32 [slot], 0; @p0 mbarrier.inval.shared::cta.b64 [smem+512];",
};

static void check_tensor(const TestResult *result) {
  float tensor[8][16];
  memcpy(tensor, result->words, sizeof tensor);
  for (int t = 0; t < 64; t++) {
    int row = t / 8 - 1, column = 8 + (t % 8 ^ (t / 32 * 4)); // from byte 128 on, halves swap
    float seen = f32_from_bits((uint32_t)result->words[OUTPUT_WORD + t]);
    CHECK(row >= 0 && row < 6 && column < 12 ? seen == (float)(row * 16 + column) : seen != seen);
  }
  for (int i = 0; i < 8 * 16; i++) {
    int row = i / 16, column = i % 16;
    int added = row >= 4 && row < 6 && column < 8 ? (row - 4) * 8 + column : 0;
    CHECK(tensor[row][column] == (float)(i + added));
  }
}

static void test_tensor_copies(TestKernel kernel) {
  float input[8 * 16];
  for (int i = 0; i < COUNT_OF(input); i++) input[i] = (float)i;
  kernel.warps = 2;
  kernel.input = input;
  kernel.input_size = sizeof input;
  TestResult result;
  if (check_whole(kernel, TENSOR, COUNT_OF(TENSOR), &result)) check_tensor(&result);
  static const Deletion deletions[] = {
      {"@p0 tensormap.replace.tile.global_address", FAULT_INVALID, "is invalid"},
      {"fence.proxy.tensormap", FAULT_ASYNC, "no fence.proxy.tensormap"},
      {"@p0 mbarrier.init", FAULT_UNINITIALIZED, "address 0x200"},
      {"bar.sync 0", FAULT_RACE, "mbarrier.init"},
      {"@p0 mbarrier.arrive", FAULT_DEADLOCK, "a phase that never completes"},
      {"mov.b32 r2, 8", FAULT_DEADLOCK, "a phase that never completes"},
      {"WAIT", FAULT_RACE, "cp.async.bulk.tensor"},
      {"fence.proxy.async", FAULT_ASYNC, "no fence.proxy.async"},
      {"cp.async.bulk.wait", FAULT_ASYNC, "asynchronous cp.reduce.async"},
  };
  check_deletions(kernel, TENSOR, COUNT_OF(TENSOR), deletions, COUNT_OF(deletions));
}

// A bulk copy takes over bytes that threads have stored to, and an mbarrier's that is done with.
static const char *const OVERWRITE[] = {
    "setp.eq.u32 p0, t, 0; st.shared.b32 [slot], t;",
    "fence.proxy.async;",
    "@p0 mbarrier.init.shared.b64 [smem+256], 1; @p0 mbarrier.inval.shared.b64 [smem+256];",
    "@p0 mbarrier.init.shared.b64 [smem+512], 1; bar.sync 0;",
    "@p0 mbarrier.arrive.expect_tx.shared.b64 d1, [smem+512], 512;",
    ("@p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [smem], [buffer], 512, "
     "[smem+512];"),
    "WAIT: mbarrier.try_wait.parity.shared.b64 p2, [smem+512], 0; @!p2 bra WAIT;",
};

static void test_overwrite(TestKernel kernel) {
  kernel.warps = 2;
  TestResult result;
  check_whole(kernel, OVERWRITE, COUNT_OF(OVERWRITE), &result);
  const Deletion deletion = {"fence", FAULT_ASYNC, "overwrites shared address 0x0 with no fence"};
  check_deletions(kernel, OVERWRITE, COUNT_OF(OVERWRITE), &deletion, 1);
}

// Block 0 copies 128 bytes to both blocks; then each block reads what the other made of them.
static const char *const CLUSTER[] = {
    "mov.u32 r1, %cluster_ctarank; setp.eq.u32 p0, t, 0; setp.eq.and.u32 p1, r1, 0, p0;",
    "@p0 mbarrier.init.shared.b64 [smem+512], 1; fence.mbarrier_init.release.cluster;",
    "@p0 mbarrier.arrive.expect_tx.shared.b64 d1, [smem+512], 128;",
    "barrier.cluster.arrive; barrier.cluster.wait;",
    ("mov.b16 h0, 3; @p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes."
     "multicast::cluster [smem], [buffer], 128, [smem+512], h0;"),
    "WAIT: mbarrier.try_wait.parity.shared.b64 p2, [smem+512], 0; @!p2 bra WAIT;",
    "ld.shared.b32 r2, [slot]; mov.u32 r3, %ctaid.x; mad.lo.u32 r2, r3, 1000, r2;",
    "st.shared.b32 [slot+128], r2; xor.b32 r1, r1, 1; mapa.shared::cluster.u32 r4, slot, r1;",
    "barrier.cluster.arrive.release; barrier.cluster.wait.acquire;",
    "ld.shared::cluster.b32 r5, [r4+128]; mad.wide.u32 d2, r3, 256, mine; st.b32 [d2+8192], r5;",
    "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;",
};

static void test_cluster(TestKernel kernel) {
  uint32_t input[32];
  for (uint32_t i = 0; i < 32; i++) input[i] = i;
  kernel.programs = 2;
  kernel.blocks = 2;
  kernel.input = input;
  kernel.input_size = sizeof input;
  TestResult result;
  bool right = check_whole(kernel, CLUSTER, COUNT_OF(CLUSTER), &result);
  for (int i = 0; right && i < 4 * 32; i++)
    right = CHECK_EQ(result.words[OUTPUT_WORD + i], (i / 32 ^ 1) * 1000 + i % 32);
  static const Deletion deletions[] = {
      {"barrier.cluster.arrive;", FAULT_RACE, "mbarrier.init.shared.b64 by warp 0 of block 1"},
      {"barrier.cluster.arrive.release", FAULT_RACE, "of block"},
      {"barrier.cluster.arrive.aligned", FAULT_OUT_OF_BOUNDS, "which has exited"},
  };
  check_deletions(kernel, CLUSTER, COUNT_OF(CLUSTER), deletions, COUNT_OF(deletions));
}

// One block's first thread copies 128 bytes of the buffer, and then the other block changes them.
#define ROLES                                                                                      \
  "mov.u32 r1, %%cluster_ctarank; setp.eq.u32 p0, t, 0; setp.eq.and.u32 p1, r1, %d, p0;\n"         \
  "setp.ne.and.u32 p2, r1, %d, p0; add.u32 r1, r1, 1; st.shared.b32 [slot], r1;\n"                 \
  "@p0 mbarrier.init.shared.b64 [smem+512], 1; fence.proxy.async; bar.sync 0;\n"
#define LOAD                                                                                       \
  "@p1 mbarrier.arrive.expect_tx.shared.b64 _, [smem+512], 128; @p1 "                              \
  "cp.async.bulk.shared::cluster."                                                                 \
  "global.mbarrier::complete_tx::bytes [smem+256], [buffer], 128, [smem+512];\n"
#define LOAD_WAIT                                                                                  \
  "@!p1 bra ON; WAIT: mbarrier.try_wait.parity.shared.b64 p3, [smem+512], 0; @!p3 bra WAIT; ON:\n"
#define STORE(guard)                                                                               \
  guard " cp.async.bulk.global.shared::cta.bulk_group [buffer], [smem], 128;\n"                    \
        "cp.async.bulk.commit_group;\n"
#define STORE_WAIT "cp.async.bulk.wait_group 0;\n"
#define MEET "barrier.cluster.arrive; barrier.cluster.wait;\n"

static void test_copies_between_blocks(TestKernel kernel) {
  static const struct {
    const char *copy, *wait, *access;
  } pairs[] = {
      {LOAD, LOAD_WAIT, "@p2 st.global.b32 [buffer+64], 7;"},
      {LOAD, LOAD_WAIT, STORE("@p2") STORE_WAIT},
      {STORE("@p1"), STORE_WAIT, STORE("@p2") STORE_WAIT},
      {STORE("@p1"), STORE_WAIT, "@p2 ld.global.b32 r2, [buffer+64];"},
  };
  Arena arena = {0};
  TestResult result;
  kernel.blocks = 2;
  kernel.on_gpu = false;
  for (int i = 0; i < COUNT_OF(pairs); i++)
    for (int copier = 0; copier < 2; copier++) {
      const char *copy = arena_format(&arena, ROLES "%s", copier, copier, pairs[i].copy);
      kernel.body = arena_format(&arena, "%s%s" MEET "%s", copy, pairs[i].wait, pairs[i].access);
      check_runs(&kernel, &result);
      kernel.body = arena_format(&arena, "%s%s%s", copy, pairs[i].wait, pairs[i].access);
      check_stops(&kernel, FAULT_RACE, "global-memory race");
      kernel.body = arena_format(&arena, "%s" MEET "%s%s", copy, pairs[i].wait, pairs[i].access);
      check_stops(&kernel, FAULT_RACE, "after the end of the cp.async.bulk");
    }
  arena_free(&arena);
}

// Warp 0 hands a value to warp 1 through an mbarrier, and warp 2 looks without waiting.
static void test_mbarrier_orders_warps(void) {
  TestKernel kernel = {.warps = 3};
  Arena arena = {0};
  static const char start[] =
      "setp.eq.u32 p0, warp, 0; setp.eq.u32 p1, warp, 1; mbarrier.init.shared.b64 [smem], 32;\n"
      "bar.sync 0; @p0 st.shared.b32 [smem+8], 7; @p0 mbarrier.arrive.shared.b64 _, [smem];\n"
      "@!p1 bra ON; WAIT: mbarrier.test_wait.parity.shared.b64 p2, [smem], 0; @!p2 bra WAIT; ON:";
  TestResult result;
  kernel.body = arena_format(&arena, "%s @p1 ld.shared.b32 r0, [smem+8];", start);
  check_runs(&kernel, &result);
  kernel.body = arena_format(&arena, "%s ld.shared.b32 r0, [smem+8];", start);
  check_stops(&kernel, FAULT_RACE, "warp 2");
  kernel.body = arena_format(&arena,
                             "%s bar.sync 0; st.shared.b32 [smem], 0; bar.sync 0;\n"
                             "mbarrier.arrive.shared.b64 _, [smem];",
                             start);
  check_stops(&kernel, FAULT_UNINITIALIZED, "holds no mbarrier");
  arena_free(&arena);
}

int main(int argc, char **argv) {
  TestKernel kernel = {.target = "sm_90a", .shared = 4096, .on_gpu = wants_gpu(argc, argv)};
  test_multiply(kernel);
  test_tensor_copies(kernel);
  test_overwrite(kernel);
  test_cluster(kernel);
  test_copies_between_blocks(kernel);
  test_mbarrier_orders_warps();
  return check_status();
}
