// Programs whose threads branch, call, exchange and wait. Each leaves a value in r0, which a C
// function predicts for every thread.
#include "test/unit/sim_check.h"

enum { WARPS = 4, THREADS = WARPS * 32 };

static void check_threads(TestKernel kernel, uint32_t (*expected)(uint32_t thread)) {
  Arena arena = {0};
  const char *body = kernel.body;
  kernel.body = arena_format(&arena, "%s\nst.global.b32 [mine], r0;", body);
  kernel.warps = WARPS;
  TestResult result;
  bool right = check_runs(&kernel, &result);
  for (uint32_t t = 0; right && t < THREADS; t++) {
    right = CHECK_EQ(result.words[t], expected(t));
    if (!right) fprintf(stderr, "  for thread %u of: %s\n", t, body);
  }
  arena_free(&arena);
}

#define EXPECT(name, value)                                                                        \
  static uint32_t name(uint32_t t) {                                                               \
    uint32_t lane = t % 32;                                                                        \
    (void)lane;                                                                                    \
    return value;                                                                                  \
  }

EXPECT(triangle_of_neighbour, (t ^ 1) * ((t ^ 1) + 1) / 2)
EXPECT(by_parity, t % 2 ? 0xAAAAAAAA : 0x55555555)
EXPECT(even_lanes, t % 2 ? 0 : 0x55555555)
EXPECT(neighbour_plus_one, (t ^ 1) + 1)
EXPECT(eleven, 11)
EXPECT(thread_count, THREADS)

static void test_divergence(TestKernel kernel) {
  kernel.body = "mov.u32 r1, 0; mov.u32 r2, t;\n"
                "LOOP: setp.eq.u32 p0, r2, 0; @p0 bra DONE;\n"
                "add.u32 r1, r1, r2; sub.u32 r2, r2, 1; bra LOOP;\n"
                "DONE: shfl.sync.bfly.b32 r0, r1, 1, 31, -1;";
  check_threads(kernel, triangle_of_neighbour);
  kernel.body = "and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0; mov.pred p1, 1; @p0 bra EVEN;\n"
                "vote.sync.ballot.b32 r0, p1, 0xAAAAAAAA; bra JOIN;\n"
                "EVEN: vote.sync.ballot.b32 r0, p1, 0x55555555; JOIN:";
  check_threads(kernel, by_parity);
  kernel.body = "and.b32 r1, t, 1; TABLE: .branchtargets EVEN, ODD; brx.idx r1, TABLE;\n"
                "ODD: mov.b32 r0, 0xAAAAAAAA; bra JOIN; EVEN: mov.b32 r0, 0x55555555; JOIN:";
  check_threads(kernel, by_parity);
  // Lanes that exit are not waited for.
  kernel.body = "and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0; @!p0 exit;\n"
                "bar.sync 0; vote.sync.ballot.b32 r0, p0, -1;";
  check_threads(kernel, even_lanes);
  // A block that lies after its join.
  kernel.body = "and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0; add.u32 r2, t, 1; @p0 bra COLD;\n"
                "JOIN: shfl.sync.bfly.b32 r0, r2, 1, 31, -1; bra END;\n"
                "COLD: mov.u32 r2, 1; add.u32 r2, r2, t; bra JOIN; END:";
  check_threads(kernel, neighbour_plus_one);
  kernel.body = "mov.u32 r0, 1;\n"
                "{ .reg .b32 r0; mov.u32 r0, 5; bra L; trap; L: mov.u32 r1, r0; }\n"
                "{ bra L; trap; L: add.u32 r0, r0, r1; bra OUT; } trap; OUT: add.u32 r0, r0, r1;";
  check_threads(kernel, eleven);
  // Every thread takes one lock, so lanes of a warp spin on each other.
  kernel.body = "SPIN: atom.acquire.gpu.global.cas.b32 r1, [buffer+4096], 0, 1;\n"
                "setp.ne.u32 p0, r1, 0; @p0 bra SPIN;\n"
                "ld.volatile.global.b32 r2, [buffer+4104]; add.u32 r2, r2, 1;\n"
                "st.volatile.global.b32 [buffer+4104], r2;\n"
                "atom.release.gpu.global.exch.b32 r1, [buffer+4096], 0;\n"
                "bar.sync 0; ld.volatile.global.b32 r0, [buffer+4104];";
  check_threads(kernel, thread_count);
}

EXPECT(up_two_in_eights, lane % 8 >= 2 ? t - 2 : t + 1000)
EXPECT(down_three, lane < 29 ? t + 3 : t)
EXPECT(fifth_of_sixteen, t - t % 16 + 5)
EXPECT(same_quarter, 0xFFU << lane / 8 * 8)
EXPECT(warp_sum, (t - lane) * 32 + 31 * 16)
EXPECT(is_first_warp, t < 32)
EXPECT(lanes_below, (1U << lane) - 1)

static void test_exchanges(TestKernel kernel) {
  kernel.body = "shfl.sync.up.b32 r0|p0, t, 2, 0x1800, -1; @!p0 add.u32 r0, r0, 1000;";
  check_threads(kernel, up_two_in_eights);
  kernel.body = "mov.u32 r0, t; shfl.sync.down.b32 r0, r0, 3, 31, -1;";
  check_threads(kernel, down_three);
  kernel.body = "shfl.sync.idx.b32 r0, t, 21, 0x101F, -1;";
  check_threads(kernel, fifth_of_sixteen);
  kernel.body = "shr.u32 r1, t, 3; match.any.sync.b32 r0, r1, -1;";
  check_threads(kernel, same_quarter);
  kernel.body = "redux.sync.add.u32 r0, t, -1;";
  check_threads(kernel, warp_sum);
  kernel.body = "setp.eq.u32 p0, t, 7; vote.sync.any.pred p1, p0, -1; selp.u32 r0, 1, 0, p1;";
  check_threads(kernel, is_first_warp);
  kernel.body = "activemask.b32 r1; mov.u32 r2, %lanemask_lt; and.b32 r0, r1, r2;";
  check_threads(kernel, lanes_below);
}

EXPECT(other_half, t ^ 64)
EXPECT(from_producer, t % 64)
EXPECT(fifty, 50)
EXPECT(early_warps_only, t < 64 ? t ^ 32 : 0)

static void test_barriers(TestKernel kernel) {
  kernel.body = "st.shared.b32 [slot], t; barrier.sync 3; xor.b32 r1, t, 64; mov.u32 r2, smem;\n"
                "mad.lo.u32 r1, r1, 4, r2; ld.shared.b32 r0, [r1];";
  check_threads(kernel, other_half);
  kernel.body = "and.b32 r1, warp, 1; add.u32 r1, r1, 1; mov.u32 r0, t; setp.lt.u32 p0, t, 64;\n"
                "@p0 st.shared.b32 [slot], t; @p0 bar.arrive r1, 64;\n"
                "@!p0 bar.sync r1, 64; @!p0 ld.shared.b32 r0, [slot+-256];";
  check_threads(kernel, from_producer);
  kernel.body = "setp.ge.u32 p0, t, 50; bar.red.popc.u32 r0, 0, !p0;";
  check_threads(kernel, fifty);
  kernel.body = "setp.ge.u32 p0, t, 64; @p0 ret; st.shared.b32 [slot], t; bar.sync 0;\n"
                "xor.b32 r1, slot, 128; ld.shared.b32 r0, [r1];";
  check_threads(kernel, early_warps_only);
  kernel.body =
      "and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0; add.u32 r2, t, 1; xor.b32 r3, slot, 4;\n"
      "@p0 bra EVEN; st.shared.b32 [slot], r2; bar.warp.sync -1; ld.shared.b32 r0, [r3];\n"
      "bra END; EVEN: st.shared.b32 [slot], r2; bar.warp.sync -1;\n"
      "ld.shared.b32 r0, [r3]; END:";
  check_threads(kernel, neighbour_plus_one);
}

EXPECT(doubled_if_odd, t % 2 ? 4 * t : 2 * t)
EXPECT(table_sum, (t % 2 ? -2 : 10) + 30 + 7)
EXPECT(thrice, 3 * t)
EXPECT(first_bytes, t % 2 ? 0 : 0x0201)

static void test_calls_and_spaces(TestKernel kernel) {
  kernel.header = ".func (.param .b32 out) twice(.param .b32 in) { .reg .b32 x;\n"
                  "ld.param.b32 x, [in]; add.u32 x, x, x; st.param.b32 [out], x; ret; }";
  kernel.body = "and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0; mov.u32 r0, t; @p0 bra ONCE;\n"
                "{ .param .b32 a, b; st.param.b32 [a], r0; call (b), twice, (a);\n"
                "ld.param.b32 r0, [b]; } ONCE:\n"
                "{ .param .b32 a, b; st.param.b32 [a], r0; call (b), twice, (a);\n"
                "ld.param.b32 r0, [b]; }";
  check_threads(kernel, doubled_if_odd);
  kernel.header = ".const .s16 small[2] = {10, -2}; .global .u32 big[3] = {20, 30};\n"
                  ".global .u32 seven = 7; .global .u64 link = generic(seven);";
  kernel.body = "and.b32 r1, t, 1; mov.u64 d1, small; mad.wide.u32 d1, r1, 2, d1;\n"
                "ld.const.s16 r2, [d1]; ld.global.u32 r3, [big+4]; ld.global.u32 r4, [big+8];\n"
                "ld.global.u64 d2, [link]; ld.u32 r5, [d2];\n"
                "add.u32 r0, r2, r3; add.u32 r0, r0, r4; add.u32 r0, r0, r5;";
  check_threads(kernel, table_sum);
  kernel.header = NULL;
  kernel.body = ".local .align 8 .b8 depot[8]; cvta.local.u64 d1, depot; st.v2.b32 [d1], {t, t};\n"
                "cvt.u64.u32 d2, slot; cvta.shared.u64 d2, d2; st.b32 [d2], t;\n"
                "ld.local.v2.b32 {r1, r2}, [depot]; ld.shared.b32 r3, [slot];\n"
                "add.u32 r0, r1, r2; isspacep.shared p0, d2; @p0 add.u32 r0, r0, r3;";
  check_threads(kernel, thrice);
  kernel.body = "st.global.b32 [mine], 0x04030201; and.b32 r1, t, 1; setp.eq.u32 p0, r1, 0;\n"
                "selp.u32 r1, 2, 0, p0; cp.async.ca.shared.global [slot], [mine], 4, r1;\n"
                "cp.async.wait_all; ld.shared.b32 r0, [slot];";
  check_threads(kernel, first_bytes);
}

static void test_printing(void) {
  static const char format[] = "%d|%5.2f|%llx|%s|%hhd%%\n";
  TestKernel kernel = {
      .header = ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);"
                ".global .b8 word[3] = {111, 107};",
      .body = ".local .align 8 .b8 values[40]; setp.gt.u32 p0, t, 1; @p0 ret;\n"
              "mov.u32 r1, %ctaid.x; mad.lo.s32 r1, r1, -2, t; st.local.b32 [values], r1;\n"
              "st.local.f64 [values+8], 1.5; st.local.b64 [values+16], 0x123456789;\n"
              "cvta.global.u64 d1, word; st.local.b64 [values+24], d1;\n"
              "st.local.b32 [values+32], 255; cvta.local.u64 d2, values;\n"
              "{ .param .b64 a, b; .param .b32 c; st.param.b64 [a], buffer; st.param.b64 [b], d2;\n"
              "call (c), vprintf, (a, b); }",
      .programs = 2,
      .input = format,
      .input_size = sizeof format};
  TestResult result;
  check_runs(&kernel, &result);
  CHECK(strcmp(result.printed, "0| 1.50|123456789|ok|-1%\n1| 1.50|123456789|ok|-1%\n"
                               "-2| 1.50|123456789|ok|-1%\n-1| 1.50|123456789|ok|-1%\n") == 0);
}

EXPECT(neighbour, t ^ 1)

int main(int argc, char **argv) {
  TestKernel kernel = {.on_gpu = wants_gpu(argc, argv)};
  test_divergence(kernel);
  test_exchanges(kernel);
  test_barriers(kernel);
  test_calls_and_spaces(kernel);
  test_printing();
  check_threads((TestKernel){"shfl.bfly.b32 r0, t, 1, 31;", .target = "sm_61"}, neighbour);
  return check_status();
}
