// Each report, from a correct kernel with one thing wrong.
#include "test/unit/sim_check.h"

#include "utils/bits.h"
#include "utils/text.h"

// Two stages of a pipeline. Each warp copies its half of a tile, and reads the other's.
static const char *const PIPELINE[] = {
    "xor.b32 r1, slot, 128;",
    ".loc 1 10 1\ncp.async.ca.shared.global [slot], [mine], 4;",
    "cp.async.commit_group;",
    ".loc 1 11 1\ncp.async.ca.shared.global [slot+256], [mine+4], 4;",
    "cp.async.commit_group;",
    "cp.async.wait_group 1;",
    "bar.sync 0;",
    ".loc 1 12 1\nld.shared.b32 r2, [r1];",
    "bar.sync 0;",
    ".loc 1 13 1\ncp.async.ca.shared.global [slot], [mine+4], 4;",
    "cp.async.wait_all;",
    "bar.sync 0;",
    ".loc 1 14 1\nld.shared.b32 r3, [r1+256];",
    "add.u32 r2, r2, r3; st.global.b32 [mine], r2;",
};

enum { SECOND_COMMIT = 4, WAIT = 5, BARRIER_AFTER_WAIT = 6, BARRIER_BEFORE_REFILL = 8, NONE = -1 };

static TestKernel pipeline_without(Arena *arena, int deleted) {
  const char *body = lines_without(arena, PIPELINE, COUNT_OF(PIPELINE), deleted);
  uint32_t *numbers = NEW(arena, uint32_t, 128);
  for (uint32_t i = 0; i < 128; i++) numbers[i] = i;
  return (TestKernel){body, .warps = 2, .input = numbers, .input_size = 128 * sizeof *numbers};
}

static void test_pipeline(void) {
  Arena arena = {0};
  TestResult result;
  TestKernel kernel = pipeline_without(&arena, NONE);
  check_runs(&kernel, &result);
  CHECK_EQ((uint32_t)result.words[3], 70 + 71);

  kernel = pipeline_without(&arena, WAIT);
  Fault fault = check_stops(&kernel, FAULT_ASYNC, "(kernel.py:10) still owns");
  CHECK(strcmp(fault.source.file, "kernel.py") == 0 && fault.source.line == 12 && fault.in_program);
  CHECK(strcmp(fault.code.file, "test.ptx") == 0);
  kernel = pipeline_without(&arena, SECOND_COMMIT);
  check_stops(&kernel, FAULT_ASYNC, "still owns");
  kernel = pipeline_without(&arena, BARRIER_AFTER_WAIT);
  check_stops(&kernel, FAULT_RACE, "race at address 0x80");
  kernel = pipeline_without(&arena, BARRIER_BEFORE_REFILL);
  check_stops(&kernel, FAULT_RACE, "cp.async.ca.shared.global by warp 1 (kernel.py:13)");
  arena_free(&arena);
}

static void runs(const char *body) {
  TestResult result;
  check_runs(&(TestKernel){body, .warps = 3}, &result);
}

static Fault stops(const char *body, FaultKind kind, const char *text) {
  return check_stops(&(TestKernel){body, .warps = 3, .step_limit = 100000}, kind, text);
}

#define WARP_0 "setp.eq.u32 p0, warp, 0; "
#define WARP_1 "setp.eq.u32 p1, warp, 1; "

#define NEXT_LANE "st.shared.b32 [slot], t; xor.b32 r1, slot, 4; "
#define STORE_MINE "add.u32 r1, t, 1; st.global.b32 [mine], r1; "

static void test_races_between_lanes(void) {
  stops(NEXT_LANE "ld.shared.b32 r0, [r1];", FAULT_RACE, "by thread 0 and the st.shared.b32");
  runs(NEXT_LANE "bar.warp.sync -1; ld.shared.b32 r0, [r1];");
  stops(STORE_MINE "xor.b64 d1, mine, 8; ld.global.b32 r0, [d1];", FAULT_RACE, "by thread 1");
  runs(STORE_MINE "bar.warp.sync -1; xor.b64 d1, mine, 8; ld.global.b32 r0, [d1];");
}

static void test_races_in_global_memory(void) {
  stops(STORE_MINE "bar.warp.sync -1; ld.global.b32 r0, [buffer];", FAULT_RACE, "by thread 32");
  runs(STORE_MINE "bar.sync 0; ld.global.b32 r0, [buffer];");
  runs("st.global.b32 [buffer], 7; ld.global.b32 r0, [buffer];");
  runs("red.global.add.u32 [buffer], 1;");
  stops("red.global.add.u32 [buffer], 1; ld.global.b32 r0, [buffer];", FAULT_RACE, "red.global");

  TestKernel two = {"mov.u32 r1, %ctaid.x; st.global.b32 [mine], r1;", .warps = 1, .programs = 2};
  check_stops(&two, FAULT_RACE, "by program (0, 0, 0)");
  two.body = "atom.acquire.gpu.global.add.u32 r1, [mine+4], 1; st.global.b32 [mine], r1;";
  TestResult result;
  check_runs(&two, &result);
}

static void test_races(void) {
  runs(WARP_0 "@p0 st.shared.b32 [smem], 1; bar.sync 0; ld.shared.b32 r0, [smem];");
  // The write may run before the read or after it.
  stops(WARP_0 "@p0 st.shared.b32 [smem], 1; @!p0 ld.shared.b32 r0, [smem];", FAULT_RACE,
        "this ld.shared.b32 by warp 1 and the st.shared.b32 by warp 0");
  stops(WARP_0 "@!p0 st.shared.b32 [smem], 1; @p0 ld.shared.b32 r0, [smem];", FAULT_RACE,
        "this st.shared.b32 by warp 1 and the ld.shared.b32 by warp 0");
  stops("st.shared.b32 [smem+8], warp;", FAULT_RACE, "race at address 0x8");
  runs("st.shared.b32 [smem], 7; ld.shared.b32 r0, [smem];");
  stops(WARP_0 "@p0 st.shared.b32 [smem], 3; st.shared.b32 [smem], 7;", FAULT_RACE, "race");
  runs("mov.u32 r1, smem; add.u32 r1, r1, warp; st.shared.b8 [r1], warp;");
  runs("st.shared.b32 [smem], 0; bar.sync 0; red.shared.add.u32 [smem], 1;");
  stops("st.shared.b32 [smem], 0; red.shared.add.u32 [smem], 1;", FAULT_RACE, "race");
  runs("cp.async.ca.shared.global [smem], [buffer], 4; cp.async.wait_all; ld.shared.b32 r0, "
       "[smem];");
  // A barrier orders only the warps that take part.
  runs(WARP_0 WARP_1 "@p0 st.shared.b32 [smem], 1; @p0 bar.arrive 1, 64; @p1 bar.sync 1, 64;\n"
                     "@p1 ld.shared.b32 r0, [smem];");
  stops(WARP_0 WARP_1 "@p0 st.shared.b32 [smem], 1; @p0 bar.arrive 1, 64; @p1 bar.sync 1, 64;\n"
                      "@!p0 ld.shared.b32 r0, [smem];",
        FAULT_RACE, "warp 2");
}

// Gives the same random accesses to the warps in one order and in the opposite one.
static void test_order_does_not_matter(void) {
  enum { KERNELS = 1500, ACCESSES = 6 };
  static const char *const ACCESS[] = {"@p%d st.shared.b16 [smem], 0;",
                                       "@p%d st.shared.b16 [smem], 1;",
                                       "@p%d st.shared.b8 [smem+1], 0;",
                                       "@p%d ld.shared.b16 h0, [smem];",
                                       "@p%d red.shared.or.b32 [smem], 1;",
                                       "bar.sync %d;",
                                       "bar.sync %d;"};
  int races = 0;
  for (uint64_t seed = 1; seed <= KERNELS; seed++) {
    Arena arena = {0};
    Text accesses = {.arena = &arena};
    for (uint64_t i = 0, random = seed; i < ACCESSES; i++) {
      random = hash_combine(random, i);
      text_format(&accesses, ACCESS[random % COUNT_OF(ACCESS)], (int)((random >> 32) % 3));
    }
    TestResult results[2];
    for (int order = 0; order < 2; order++) {
      const char *body =
          arena_format(&arena,
                       "setp.eq.u32 p0, t, %d; setp.eq.u32 p1, t, 32;\n"
                       "setp.eq.u32 p2, t, %d; st.shared.b32 [smem], 0; bar.sync 0;%s",
                       order ? 64 : 0, order ? 0 : 64, accesses.at);
      run_kernel(&(TestKernel){body, .warps = 3}, &results[order]);
    }
    if (!CHECK_EQ(results[0].fault.kind, results[1].fault.kind))
      fprintf(stderr, "  in: %s\n", accesses.at);
    races += results[0].fault.kind == FAULT_RACE;
    arena_free(&arena);
  }
  CHECK(races > KERNELS / 10 && races < KERNELS * 9 / 10);
}

static void test_addresses(void) {
  Fault fault =
      check_stops(&(TestKernel){"mov.u32 r1, %ctaid.x; mad.wide.u32 d1, r1, 8192, buffer;\n"
                                ".loc 1 7 3\nld.global.b32 r0, [d1];",
                                .programs = 4},
                  FAULT_OUT_OF_BOUNDS, "byte 16384 of buffer");
  CHECK(fault.program[0] == 2 && fault.source.line == 7 && fault.source.column == 3);
  CHECK_EQ(fault.code.line, 12);
  stops("st.global.b8 [buffer+-1], 0;", FAULT_OUT_OF_BOUNDS, "store");
  stops("ld.b32 r0, [0];", FAULT_OUT_OF_BOUNDS, "in no buffer");
  stops("ld.global.v4.b32 {r0, r1, r2, r3}, [mine];", FAULT_MISALIGNED, "multiple of 16");
  stops("red.global.add.u32 [mine+2], 1;", FAULT_MISALIGNED, "atomic");
  stops("st.shared.b32 [smem+1024], 0;", FAULT_OUT_OF_BOUNDS, "shared address 0x400");
  stops("st.shared.b32 [slot+2], 0;", FAULT_MISALIGNED, "shared address 0x2");
  stops(".local .b32 one; st.local.b32 [one+4], 0;", FAULT_OUT_OF_BOUNDS, "local address 0x4");
  stops("ld.param.b64 d0, [profile+8];", FAULT_OUT_OF_BOUNDS, "param");
  stops("cp.async.cg.shared.global [smem], [buffer+8], 16;", FAULT_MISALIGNED, "multiple of 16");
  stops("cp.async.ca.shared.global [smem], [buffer], 4, 5;", FAULT_INVALID, "a source of 5");
  runs("cp.async.cg.shared.global [smem], [buffer+16384], 16, 0;");
  stops("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [smem+8];", FAULT_MISALIGNED, "16");
  check_stops(
      &(TestKernel){"st.shared.b32 [slot], 0; shl.b32 r1, lane, 4; setp.ge.u32 p0, t, 8;\n"
                    "@p0 mov.u32 r1, 4096; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [r1];",
                    .target = "sm_75"},
      FAULT_OUT_OF_BOUNDS, "thread 8");
}

// The buffer's last word has only two of its bytes.
static void test_overhanging_swap(void) {
  TestKernel kernel = {"atom.global.cas.b32 r0, [buffer+16380], 0, 0x0700;", .missing_bytes = 2};
  TestResult result;
  check_runs(&kernel, &result);
  CHECK_EQ(result.words[BUFFER_WORDS - 1] >> 32, 0x0700);
  kernel.body = "atom.global.cas.b32 r0, [buffer+16380], 0, 0x070000;";
  check_stops(&kernel, FAULT_OUT_OF_BOUNDS, "atomic of 4 bytes");
  kernel.body = "atom.global.cas.b16 h0, [buffer+16382], 0, 0;";
  check_stops(&kernel, FAULT_OUT_OF_BOUNDS, "atomic of 2 bytes");
  kernel.body = "atom.global.or.b32 r0, [buffer+16380], 0;";
  check_stops(&kernel, FAULT_OUT_OF_BOUNDS, "atomic of 4 bytes");
}

static void test_unwritten(void) {
  stops("ld.shared.b32 r0, [smem+64];", FAULT_UNINITIALIZED, "address 0x40");
  stops("st.shared.b32 [smem], 0; bar.sync 0; ld.shared.v2.b32 {r0, r1}, [smem];",
        FAULT_UNINITIALIZED, "address 0x4,");
  stops(
      "st.shared.b64 [smem], 0; bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [smem];",
      FAULT_UNINITIALIZED, "address 0x8,");
  stops("red.shared.add.u32 [smem], 1;", FAULT_UNINITIALIZED, "red.shared");
  // One program's writes do not count for the next.
  Fault fault = check_stops(&(TestKernel){"mov.u32 r1, %ctaid.x; setp.lt.u32 p0, r1, 5;\n"
                                          "@p0 st.shared.b32 [smem], 0; ld.shared.b32 r0, [smem];",
                                          .programs = 6},
                            FAULT_UNINITIALIZED, "nothing wrote");
  CHECK_EQ(fault.program[0], 5);
}

static void test_stuck_programs(void) {
  Fault fault = stops(WARP_0 "@p0 bar.sync 1;\n@!p0 bar.sync 2;", FAULT_DEADLOCK,
                      "warp 1 waits at barrier 2 (test.ptx:11), which has 64 of 96 threads");
  CHECK(fault.source.line == 10 && fault.in_program);
  stops("bar.sync 1, 64;", FAULT_DEADLOCK, "32 of 64");
  stops(WARP_0 "@p0 bar.sync 1, 64; @!p0 bar.sync 1, 96;", FAULT_DEADLOCK, "expects 96");
  stops("setp.lt.u32 p0, lane, 4; @p0 shfl.sync.idx.b32 r0, t, 0, 31, -1; bar.sync 0;",
        FAULT_DEADLOCK, "other threads of its warp");
  stops("FOREVER: bra FOREVER;", FAULT_STEP_LIMIT, "100000");
  stops("T: .branchtargets L, L; brx.idx t, T; L:", FAULT_OUT_OF_BOUNDS, "entry 2 of");
  stops("bar.sync 16;", FAULT_INVALID, "no barrier 16");
  stops("bar.sync 0, 48;", FAULT_INVALID, "multiple of 32");
  stops("shfl.sync.idx.b32 r0, t, 0, 31, 1;", FAULT_INVALID, "thread 1 is not in its own");
  stops("setp.eq.u32 p0, t, 5; @p0 exit; movmatrix.sync.aligned.m8n8.trans.b16 r0, t;",
        FAULT_INVALID, "thread 5 has exited");
}

static void test_assertions(void) {
  static const char strings[] = "x > 0\0model.py";
  stops("setp.eq.u32 p0, t, 40; @p0 trap;", FAULT_ASSERT, "thread 40");
  Fault fault = check_stops(
      &(TestKernel){"{ .param .b64 a, b, d, e; .param .b32 c; st.param.b64 [a], buffer;\n"
                    "add.u64 d1, buffer, 6; st.param.b64 [b], d1; st.param.b32 [c], 21;\n"
                    "call __assertfail, (a, b, c, d, e); }",
                    ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c,"
                    ".param .b64 d, .param .b64 e) .noreturn;",
                    .input = strings, .input_size = sizeof strings},
      FAULT_ASSERT, "x > 0");
  CHECK(strcmp(fault.source.file, "model.py") == 0 && fault.source.line == 21);
}

int main(void) {
  test_pipeline();
  test_races();
  test_races_between_lanes();
  test_races_in_global_memory();
  test_order_does_not_matter();
  test_addresses();
  test_overhanging_swap();
  test_unwritten();
  test_stuck_programs();
  test_assertions();
  return check_status();
}
