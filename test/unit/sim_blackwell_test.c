// tcgen05, gathers and block scales: a correct kernel of each, and what is reported when it is
// spoiled.
#include "test/unit/sim_check.h"

enum { OUTPUT_WORD = 1024, M = 128, N = 16, K = 16 };

// With every `from` in the text turned into `to`.
static const char *replaced(Arena *arena, const char *text, const char *from, const char *to) {
  Text out = {.arena = arena};
  CHECK(strstr(text, from));
  for (const char *at; (at = strstr(text, from)); text = at + strlen(from))
    text_format(&out, "%.*s%s", (int)(at - text), text, to);
  text_format(&out, "%s", text);
  return out.at;
}

typedef struct {
  const char *from, *to;
  FaultKind kind;
  const char *message;
} Edit;

static void check_edits(TestKernel kernel, const Edit *edits, int count) {
  Arena arena = {0};
  const char *body = kernel.body;
  for (const Edit *edit = edits; edit < edits + count; edit++) {
    kernel.body = replaced(&arena, body, edit->from, edit->to);
    check_stops(&kernel, edit->kind, edit->message);
  }
  arena_free(&arena);
}

static uint32_t output(const TestResult *result, int index) {
  return (uint32_t)(result->words[OUTPUT_WORD + index / 2] >> index % 2 * 32);
}

// Copies 6 KB of input to shared memory, and allocates 32 columns. r1 is their address, and r2 that
// of the warp's lanes. p0 is thread 0, p1 warp 0 and p3 thread 32. d2 and d3 describe plain tiles
// at bytes 0 and 4096, and d1 is the thread's 16 bytes of output.
#define START(group)                                                                               \
  "setp.eq.u32 p0, t, 0; setp.eq.u32 p1, warp, 0; setp.eq.u32 p3, t, 32;\n"                        \
  "mov.u32 r9, smem; mad.lo.u32 r8, t, 16, r9; mad.wide.u32 d1, t, 16, buffer;\n"                  \
  "ld.global.v4.b32 {r4, r5, r6, r7}, [d1]; st.shared.v4.b32 [r8], {r4, r5, r6, r7};\n"            \
  "ld.global.v4.b32 {r4, r5, r6, r7}, [d1+2048]; st.shared.v4.b32 [r8+2048], {r4, r5, r6, r7};\n"  \
  "ld.global.v4.b32 {r4, r5, r6, r7}, [d1+4096]; st.shared.v4.b32 [r8+4096], {r4, r5, r6, r7};\n"  \
  "@p0 mbarrier.init.shared.b64 [smem+6144], 1;\n"                                                 \
  "@p1 tcgen05.alloc.cta_group::" #group ".sync.aligned.shared::cta.b32 [smem+6152], 32;\n"        \
  "fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;\n"                             \
  "ld.shared.b32 r1, [smem+6152]; mad.lo.u32 r2, warp, 32 << 16, r1;\n"                            \
  "shr.u32 r9, r9, 4; cvt.u64.u32 d2, r9; or.b64 d2, d2, 1 << 46 | 16 << 32 | 8 << 16;\n"          \
  "add.u64 d3, d2, 256;\n"
// Waits for the mbarrier, and puts out four columns.
#define FINISH(group)                                                                              \
  "WAIT: mbarrier.try_wait.parity.shared.b64 p2, [smem+6144], 0; @!p2 bra WAIT;\n"                 \
  "/* waited */ tcgen05.ld.sync.aligned.32x32b.x4.b32 {r4, r5, r6, r7}, [r2+6];\n"                 \
  "tcgen05.wait::ld.sync.aligned;\n"                                                               \
  "mov.u32 r3, %cluster_ctarank; mad.wide.u32 d1, r3, 2048, d1;\n"                                 \
  "st.global.v4.b32 [d1+8192], {r4, r5, r6, r7};\n"                                                \
  "bar.sync 2;\n"                                                                                  \
  "@p1 tcgen05.dealloc.cta_group::" #group ".sync.aligned.b32 r1, 32;\n"
#define COMMIT                                                                                     \
  "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [smem+6144];\n"

static int a_at(int m, int k) { return (m * 5 + k * 3 + m / 32) % 7 - 3; }
static int b_at(int k, int n) { return (k * 2 + n * n) % 5 - 2; }
static int tiled(int line, int k) { return line / 8 * 128 + k / 8 * 64 + line % 8 * 8 + k % 8; }

static TestKernel on_matrices(const char *body) {
  static uint16_t input[(M + N) * K];
  for (int k = 0; k < K; k++) {
    for (int m = 0; m < M; m++) input[tiled(m, k)] = f32_to_f16((float)a_at(m, k));
    for (int n = 0; n < N; n++) input[tiled(M + n, k)] = f32_to_f16((float)b_at(k, n));
  }
  return (TestKernel){body,           .target = "sm_100a", .warps = 4,
                      .shared = 8192, .input = input,      .input_size = sizeof input};
}

// Columns 6 to 9 are `factor` A B + `addend`. Both blocks of a pair have the same input.
static void check_product(const TestKernel *kernel, float factor, float addend) {
  TestResult result;
  if (!check_runs(kernel, &result)) return;
  int blocks = kernel->blocks ? kernel->blocks : 1;
  for (int i = 0; i < blocks * M * 4; i++) {
    int sum = 0;
    for (int k = 0; k < K; k++) sum += a_at(i / 4 % M, k) * b_at(k, (6 + i % 4) % (N / blocks));
    if (!CHECK(f32_from_bits(output(&result, i)) == factor * (float)sum + addend)) return;
  }
}

#define F16_DESCRIPTOR "8 << 24 | 2 << 17 | 1 << 4"

#define BEFORE "tcgen05.fence::before_thread_sync;"
#define AFTER "tcgen05.fence::after_thread_sync;"

// A kernel that has one of these needs them all.
static void check_thread_fences(TestKernel kernel) {
  Arena arena = {0};
  kernel.body = replaced(&arena, kernel.body, "bar.sync 1;", BEFORE "bar.sync 1;" AFTER);
  kernel.body = replaced(&arena, kernel.body, "/* waited */", "/* waited */" AFTER);
  check_product(&kernel, -1, 3);
  static const Edit edits[] = {
      {BEFORE, "", FAULT_ASYNC, "::before_thread_sync since the tcgen05.st"},
      {"bar.sync 1;" AFTER, AFTER "bar.sync 1;", FAULT_ASYNC,
       "::after_thread_sync since the tcgen05.st"},
      {"/* waited */" AFTER, "", FAULT_ASYNC, "::after_thread_sync since the tcgen05.mma"},
  };
  check_edits(kernel, edits, COUNT_OF(edits));
  arena_free(&arena);
}

static void test_multiply(void) {
  TestKernel kernel =
      on_matrices(START(1) "mov.f32 r0, 6.0;\n"
                           "tcgen05.st.sync.aligned.32x32b.x16.b32 [r2], "
                           "{r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0,r0};\n"
                           "tcgen05.wait::st.sync.aligned;\n"
                           "bar.sync 1;\n"
                           "@p0 tcgen05.mma.cta_group::1.kind::f16 [r1], d2, d3, " F16_DESCRIPTOR
                           " | 1 << 13, 1, 1;\n"
                           "@p0 " COMMIT FINISH(1));
  check_product(&kernel, -1, 3);
  static const Edit edits[] = {
      {"fence.proxy.async;", "", FAULT_ASYNC, "no fence.proxy.async since the st.shared"},
      {"tcgen05.wait::st.sync.aligned;", "", FAULT_ASYNC, "the asynchronous tcgen05.st"},
      {"tcgen05.wait::ld.sync.aligned;", "", FAULT_ASYNC, "the asynchronous tcgen05.ld"},
      {"tcgen05.st.", "// ", FAULT_UNINITIALIZED, "uninitialized tensor memory"},
      {"bar.sync 1;", "", FAULT_UNINITIALIZED, "(lane 32, "},
      {"bar.sync 2;", "", FAULT_OUT_OF_BOUNDS, "not allocated"},
      {"WAIT: mbarrier", "// ", FAULT_RACE, "tensor-memory race"},
      {"WAIT:", "@p3 st.shared.b32 [smem], 0; WAIT:", FAULT_ASYNC, "uses shared address"},
      {"@p0 tcgen05.commit", "// ", FAULT_DEADLOCK, "a phase that never completes"},
      {"@p0 tcgen05.commit", "setp.eq.u32 p0, t, 1; @p0 tcgen05.commit", FAULT_ASYNC,
       "tcgen05.mma"},
      {"[r2+6]", "[r1+6]", FAULT_OUT_OF_BOUNDS, "touches lanes 0 to 31"},
      {"[r2+6]", "[r2+30]", FAULT_OUT_OF_BOUNDS, "not allocated"},
      {"@p1 tcgen05.dealloc", "// ", FAULT_INVALID, "no tcgen05.dealloc"},
      {"6152], 32", "6152], 48", FAULT_INVALID, "a power of two"},
      {"@p1 tcgen05.alloc",
       "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; @p1 tcgen05.alloc",
       FAULT_INVALID, "given up its permit"},
      {"6152], 32;",
       "6152], 512; @p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem+6156], 32;",
       FAULT_DEADLOCK, "columns that no warp frees"},
      {"8 << 24", "6 << 24", FAULT_INVALID, "a shape"},
      {"1 << 46 | ", "", FAULT_INVALID, "bits 46 to 48"},
  };
  check_edits(kernel, edits, COUNT_OF(edits));
  check_thread_fences(kernel);
  kernel.target = "sm_120a";
  check_stops(&kernel, FAULT_INVALID, "needs a target such as sm_100a");
}

// Warp 0 copies A into tensor memory, and warp 1 multiplies by it with no wait between.
static void test_handing_over(void) {
  TestKernel kernel = on_matrices(
      START(1) "@p0 tcgen05.cp.cta_group::1.128x256b [r1+16], d2;\n"
               "tcgen05.fence::before_thread_sync; bar.sync 1; tcgen05.fence::after_thread_sync;\n"
               "@p3 tcgen05.mma.cta_group::1.kind::f16 [r1], [r1+16], d3, " F16_DESCRIPTOR
               ", {0, 0, 0, 0}, 0;\n"
               "@p3 " COMMIT FINISH(1));
  Arena arena = {0};
  kernel.body = replaced(&arena, kernel.body, "/* waited */", AFTER);
  check_product(&kernel, 1, 0);
  static const Edit edits[] = {
      {"tcgen05.fence::before_thread_sync;", "", FAULT_ASYNC, "the asynchronous tcgen05.cp"},
      {"tcgen05.fence::after_thread_sync;", "", FAULT_ASYNC, "the asynchronous tcgen05.cp"},
      {"{0, 0, 0, 0}", "{0, 4, 0, 0}", FAULT_UNINITIALIZED, "(lane 34, "},
  };
  check_edits(kernel, edits, COUNT_OF(edits));
  arena_free(&arena);
}

static void test_pair(void) {
  TestKernel kernel = on_matrices(START(
      2) "mov.u32 r3, %cluster_ctarank; setp.eq.and.u32 p0, r3, 0, p0;\n"
         "@p0 tcgen05.mma.cta_group::2.kind::f16 [r1], d2, d3, 16 << 24 | 2 << 17 | 1 << 4, 0;\n"
         "@p0 "
         "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 "
         "[smem+6144], 3;\n" FINISH(2));
  kernel.blocks = 2;
  check_product(&kernel, 1, 0);
  check_edits(kernel, &(Edit){"6144], 3;", "6144], 1;", FAULT_DEADLOCK, "never completes"}, 1);
  kernel.blocks = 1;
  check_stops(&kernel, FAULT_INVALID, "has no peer");
}

// Every element of A is 1.5 and of B is -2. Row m has scales 2^(m % 2) and 4, and B has 1 and 1/2.
static void test_scales(void) {
  static uint8_t input[6144];
  memset(input, 0x33, 4096);
  memset(input + 4096, 0xCC, 2048);
  TestKernel kernel = {
      START(1) "and.b32 r0, t, 1; mad.lo.u32 r0, r0, 0x10000, 0x817F0000;\n"
               "tcgen05.st.sync.aligned.32x32b.x8.b32 [r2+16], {r0, r0, r0, r0, 0x7E7F, 0, 0, 0};\n"
               "tcgen05.wait::st.sync.aligned; bar.sync 1;\n"
               "@p0 tcgen05.mma.cta_group::1.kind::mxf4.block_scale.scale_vec::2X [r1], d2, d3,\n"
               "2 << 29 | 1 << 27 | 1 << 23 | 2 << 17 | 1 << 10 | 1 << 7, [r1+16], [r1+20], 0;\n"
               "@p0 " COMMIT FINISH(1),
      .target = "sm_100a",
      .warps = 4,
      .shared = 8192,
      .input = input,
      .input_size = sizeof input};
  TestResult result;
  if (check_runs(&kernel, &result))
    for (int i = 0; i < M * 4; i++)
      if (!CHECK(f32_from_bits(output(&result, i)) == (float)(-96 * (1 + i / 4 % 2 + 2)))) break;
  check_edits(kernel, &(Edit){"2 << 29", "1 << 29", FAULT_INVALID, "scales that it cannot"}, 1);
}

// A is all 1.5, in the middle of its bytes, and B all 1.125. Lane l offers the scale 2^(l % 4).
static void test_warp_scales(void) {
  TestKernel kernel = {
      "mov.b32 r1, 0x0C0C0C0C; mov.b32 r2, 0x09090909; mov.b32 r0, 0;\n"
      "and.b32 r3, lane, 3; mad.lo.u32 r3, r3, 0x100, 0x7F00;\n"
      "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e2m1.e2m3.f32.ue8m0\n"
      "{r4, r5, r6, r7}, {r1, r1, r1, r1}, {r2, r2}, {r0, r0, r0, r0}, r3, {1, 1}, r3, {1, 3};\n"
      "st.global.v2.b32 [mine], {r4, r6};",
      .target = "sm_120a"};
  TestResult result;
  uint64_t upper_row = f32_to_bits(54 * 4 * 8), lower_row = f32_to_bits(54 * 8 * 8);
  if (check_runs(&kernel, &result))
    for (int lane = 0; lane < 32; lane++)
      CHECK(result.words[lane] == (lower_row << 32 | upper_row));
  check_edits(kernel, &(Edit){"{1, 1}", "{1, 2}", FAULT_INVALID, "byte 1 of thread 2"}, 1);
}

// Gathers rows 5, 0, 9 and 2 of a matrix of 8 rows, and scatters them to rows 4 to 7 of the output.
static void test_gather(void) {
#define SET(field, operands) "tensormap.replace.tile." field ".shared::cta.b1024." operands ";\n"
  static const uint32_t input[8][4] = {{10}, {11}, {12}, {13}, {14}, {15}, {16}, {17}};
  TestKernel kernel = {
      "st.shared.b32 [slot], 0; bar.sync 0; setp.eq.u32 p0, t, 0; @!p0 bra MADE;\n" SET(
          "global_address", "b64 [smem], buffer") SET("rank", "b32 [smem], 1") SET("elemtype",
                                                                                   "b32 [smem], 2")
          SET("global_stride", "b64 [smem], 0, 16") SET("global_dim", "b32 [smem], 0, 4") SET(
              "global_dim", "b32 [smem], 1, 8") SET("box_dim", "b32 [smem], 0, 4")
              SET("box_dim", "b32 [smem], 1, 1") SET("element_stride", "b32 [smem], 0, 1") SET(
                  "element_stride",
                  "b32 [smem], 1, 1") "MADE: bar.sync 0; add.u64 d1, buffer, 1024;\n"
                                      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::"
                                      "generic.release.gpu.sync.aligned [d1], [smem], 128;\n"
                                      "fence.proxy.tensormap::generic.acquire.gpu [d1], 128; @!p0 "
                                      "ret;\n"
                                      "mbarrier.init.shared.b64 [smem+512], 1; "
                                      "mbarrier.arrive.expect_tx.shared.b64 _, [smem+512], 64;\n"
                                      "cp.async.bulk.tensor.2d.tile::gather4.shared::cta.global."
                                      "mbarrier::complete_tx::bytes\n"
                                      "[smem+256], [d1, {0, 5, 0, 9, 2}], [smem+512];\n"
                                      "WAIT: mbarrier.try_wait.parity.shared.b64 p2, [smem+512], "
                                      "0; @!p2 bra WAIT;\n"
                                      "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta."
                                      "bulk_group [d1, {0, 7, 6, 3, 4}], [smem+256];\n"
                                      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
      .target = "sm_100a", .input = input, .input_size = sizeof input};
  static const uint64_t expected[8] = {10, 11, 12, 0, 12, 15, 10, 15};
  TestResult result;
  if (check_runs(&kernel, &result))
    for (int row = 0; row < 8; row++) CHECK(result.words[2 * row] == expected[row]);
  static const Edit edits[] = {
      {"WAIT: mbarrier", "// ", FAULT_ASYNC, "a wait is missing"},
      {"box_dim.shared::cta.b1024.b32 [smem], 1, 1", "box_dim.shared::cta.b1024.b32 [smem], 1, 4",
       FAULT_INVALID, "a box of one row"},
  };
  check_edits(kernel, edits, COUNT_OF(edits));
}

static void test_conversions(void) {
  static const struct {
    const char *code;
    uint32_t r0;
  } cases[] = {
      {"cvt.rn.satfinite.e2m1x2.f32 byte, -100.0, 2.5; cvt.u32.u8 r0, byte", 0xF4},
      {"cvt.u8.u32 byte, 0xF1; cvt.rn.f16x2.e2m1x2 r0, byte", 0xC6003800},
      {"cvt.rn.satfinite.e2m3x2.f32 h0, 9.0, -0.125; cvt.u32.u16 r0, h0", 0x1F21},
      {"cvt.rn.satfinite.relu.e3m2x2.f32 h0, -1.0, 1.25; cvt.u32.u16 r0, h0", 0x000D},
      {"cvt.rn.f16x2.e3m2x2 r0, 0x1F21", 0x4F00AC00},
      {"cvt.rp.ue8m0x2.f32 h0, 3.0, 0.0; cvt.u32.u16 r0, h0", 0x8100},
      {"cvt.rz.satfinite.ue8m0x2.bf16x2 h0, 0x7F804040; cvt.u32.u16 r0, h0", 0xFE80},
      {"cvt.rn.bf16x2.ue8m0x2 r0, 0x8000", 0x40000040},
  };
  Arena arena = {0};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    TestKernel kernel = {
        arena_format(&arena, ".reg .b8 byte; %s; st.global.b32 [mine], r0;", cases[i].code),
        .target = "sm_120a"};
    TestResult result;
    if (check_runs(&kernel, &result) && !CHECK(result.words[0] == cases[i].r0))
      fprintf(stderr, "  %s gives 0x%x\n", cases[i].code, (uint32_t)result.words[0]);
  }
  arena_free(&arena);
}

// Lane l gives 7 - l, but lane 3 a NaN.
static void test_float_reductions(void) {
  TestKernel kernel = {
      "sub.s32 r0, 7, lane; cvt.rn.f32.s32 r0, r0; setp.eq.u32 p0, lane, 3; @p0 mov.b32 r0, -1;\n"
      "redux.sync.max.f32 r4, r0, -1; redux.sync.max.abs.f32 r5, r0, -1;\n"
      "redux.sync.min.f32 r6, r0, -1; redux.sync.min.NaN.f32 r7, r0, -1;\n"
      "st.global.v4.b32 [buffer+8192], {r4, r5, r6, r7};",
      .target = "sm_100a"};
  const uint32_t expected[] = {f32_to_bits(7), f32_to_bits(24), f32_to_bits(-24), 0x7FFFFFFF};
  TestResult result;
  if (check_runs(&kernel, &result))
    for (int i = 0; i < COUNT_OF(expected); i++) CHECK(output(&result, i) == expected[i]);
}

int main(void) {
  test_multiply();
  test_handing_over();
  test_pair();
  test_scales();
  test_warp_scales();
  test_gather();
  test_conversions();
  test_float_reductions();
  return check_status();
}
