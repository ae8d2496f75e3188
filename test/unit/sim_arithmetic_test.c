// One instruction at a time, against answers worked out from the PTX ISA. The three inputs arrive
// in registers 1 to 3 of every width, and the result is taken from whichever register 0 is written.
#include "test/unit/sim_check.h"

typedef struct {
  const char *code;
  uint64_t expected, inputs[3];
} Case;

#define ALL UINT64_MAX
#define TOP 0x8000000000000000

static const Case INTEGERS[] = {
    {"add.s16 h0, h1, h2", 0x0001, {0xFFFF, 2}},
    {"add.sat.s32 r0, r1, r2", 0x7FFFFFFF, {0x7FFFFFF0, 0x20}},
    {"sub.sat.s32 r0, r1, r2", 0x80000000, {0x80000001, 5}},
    {"add.u16x2 r0, r1, r2", 0x00030000, {0x0001FFFF, 0x00020001}},
    {"min.s16x2 r0, r1, r2", 0x0001FFFF, {0x0001FFFF, 0x00020001}},
    {"max.relu.s32 r0, r1, r2", 0, {-5, -7}},
    {"min.u32 r0, r1, r2", 3, {-5, 3}},
    {"abs.s16 h0, h1", 5, {0xFFFB}},
    {"sad.s32 r0, r1, r2, r3", 108, {-5, 3, 100}},
    {"mul.hi.s32 r0, r1, r2", 0xFFFFFFFF, {-2, 3}},
    {"mul.hi.u32 r0, r1, r2", 2, {-2, 3}},
    {"mul.hi.s64 d0, d1, d2", 0x4000000000000000, {TOP, TOP}},
    {"mul.hi.s64 d0, d1, d2", ALL, {-2, 3}},
    {"mul.hi.u64 d0, d1, d2", ALL - 1, {ALL, ALL}},
    {"mul.wide.s16 r0, h1, h2", 0xFFFFFFFA, {-2, 3}},
    {"mad.wide.u32 d0, r1, r2, d3", 0x2FFFFFFFB, {-2, 3, 1}},
    {"mad.hi.sat.s32 r0, r1, r2, r3", 0x7FFFFFFF, {1 << 30, 1 << 30, 0x7FFFFFFE}},
    {"mul24.lo.s32 r0, r1, r2", 0xFFFFFFFD, {0x55FFFFFF, 3}},
    {"mad24.hi.u32 r0, r1, r2, r3", 0x40000001, {0x800000, 0x800000, 1}},
    {"div.s32 r0, r1, r2", 0xFFFFFFFE, {-7, 3}},
    {"rem.s32 r0, r1, r2", 0xFFFFFFFF, {-7, 3}},
    {"div.s64 d0, d1, d2", TOP, {TOP, -1}},
    {"rem.s64 d0, d1, d2", 0, {TOP, -1}},
    {"div.u32 r0, r1, r2", 0xFFFFFFFF, {7, 0}},
    {"dp4a.s32.u32 r0, r1, r2, r3", 1000 - 255 + 2 * 3, {0x000002FF, 0x000003FF, 1000}},
    {"vadd4.u32.u32.u32.sat r0, r1, r2, r3", 0x02FF8020, {0x01FF7F10, 0x01020110, 0}},
    {"vsub4.s32.s32.s32.sat r0, r1, r2, r3", 0x0000FF80, {0x00000080, 0x00000101, 0}},
    {"vabsdiff4.u32.u32.u32.add r0, r1, r2, r3", 108, {0x01020304, 0x04030201, 100}},
    {"vavrg2.s32.s32.s32 r0, r1, r2, r3", 0xFFFE0002, {0xFFFD0003, 0, 0}},
    {"vsub2.s32.s32.s32 r0.h1, r1.h02, r2.h31, r3",
     0xFFFBBEEF,
     {0x00020001, 0x00060003, 0xDEADBEEF}},
    {"vmax4.u32.u32.u32.add r0.b20, r1.b7654, r2.b0000, r3", 114, {0x05, 0x01090102, 100}},
    {"vset4.s32.u32.lt r0, r1, r2, r3", 0x01000100, {0xFF050102, 0x00050201, 0}},
    {"vadd.s32.u32.s32.sat r0, r1.b1, r2.h1", 0xFE, {0xFF00, 0xFFFF0000}},
    {"vabsdiff.s32.s32.s32.sat r0.b2, r1.h0, r2.b0, r3", 0x117F3344, {0x8000, 1, 0x11223344}},
    {"vmin.s32.s32.s32.max r0, r1, r2, r3", 0xFFFFFFFE, {-5, 3, -2}},
    {"vshl.u32.u32.u32.wrap.add r0, r1.b1, r2.b0, r3", 0x121, {0x1200, 36, 1}},
    {"vshr.s32.s32.u32.clamp r0, r1.h1, r2", 0xFFFFFFFF, {0x80000000, 40}},
    {"vset.s32.u32.lt.add r0, r1, r2, r3", 8, {-1, -1, 7}},
    {"vmad.s32.s32.u32.sat r0, r1, r2, -r3", 0x80000000, {-0x10000, 0x8000, 1}},
    {"vmad.u32.u32.u32.po.shr7 r0, r1.h1, r2.b0, r3", 3, {0x00100000, 16, 127}},
    {".reg .v2 .b32 v, w; mov.v2.b32 v, {r1, r2}; mov.v2.b32 w, v; sub.u32 r0, w.y, w.r",
     5,
     {2, 7}},
    {".reg .v4 .b16 v; mov.b64 v, d1; mov.b32 r0, {v.w, v.x}", 0x00010004, {0x0004000300020001}},
    {"dp2a.hi.s32.s32 r0, r1, r2, r3", 10 - 3 + 2 * 4, {0x0002FFFF, 0x04030201, 10}},
    {"add.cc.u32 r4, r1, r2; addc.u32 r0, r3, 0", 6, {-1, 1, 5}},
    {"sub.cc.u64 d4, d1, d2; subc.u64 d0, d3, 0", 4, {0, 1, 5}},
    {"mad.lo.cc.u32 r4, r1, r2, r3; madc.hi.u32 r0, r1, r2, 0", 0xFFFFFFFF, {-1, -1, -1}},

    {"lop3.b32 r0, r1, r2, r3, (0xF0 & 0xCC) | (~0xF0 & 0xAA)", 0x1278, {0xFF00, 0x1234, 0x5678}},
    {"cnot.b32 r0, r1", 1, {0x100000000}},
    {"shl.b32 r0, r1, r2", 0, {1, 32}},
    {"shr.s16 h0, h1, r2", 0xFFFF, {0x8000, 200}},
    {"shr.u32 r0, r1, r2", 0x0FFFFFFF, {ALL, 4}},
    {"shf.l.wrap.b32 r0, r1, r2, r3", 0x2345678A, {0xA0000000, 0x12345678, 36}},
    {"shf.r.clamp.b32 r0, r1, r2, r3", 0x12345678, {0xA0000000, 0x12345678, 36}},
    {"bfe.s32 r0, r1, r2, r3", 0xFFFFFFFA, {0x0A00, 8, 4}},
    {"bfe.s32 r0, r1, r2, r3", 0xFFFFFFF9, {0x90000000, 28, 8}},
    {"bfe.u32 r0, r1, r2, r3", 9, {0x90000000, 28, 8}},
    {"bfe.s32 r0, r1, r2, r3", 0, {ALL, 4, 0}},
    {"bfi.b32 r0, r1, r2, r3, 8", 0xB1111111, {0xAB, 0x11111111, 28}},
    {"szext.wrap.s32 r0, r1, r2", 0xFFFFFFF8, {0x18, 36}},
    {"bmsk.clamp.b32 r0, r1, r2", 0xFFFFFFF0, {4, 40}},
    {"popc.b32 r0, r1", 32, {ALL}},
    {"clz.b64 r0, d1", 55, {0x100}},
    {"clz.b32 r0, r1", 32, {0}},
    {"bfind.s32 r0, r1", 3, {-16}},
    {"bfind.shiftamt.u32 r0, r1", 27, {16}},
    {"bfind.u32 r0, r1", 0xFFFFFFFF, {0}},
    {"fns.b32 r0, r1, r2, r3", 5, {0xAAAAAAAA, 3, 2}},
    {"fns.b32 r0, r1, r2, r3", 1, {0xAAAAAAAA, 2, -1}},
    {"brev.b32 r0, r1", 0x60000000, {6}},
    {"prmt.b32 r0, r1, r2, r3", 0xFF008811, {0x44332211, 0x88776655, 0xF870}},
    {"prmt.b32.f4e r0, r1, r2, r3", 0x55443322, {0x44332211, 0x88776655, 1}},
    {"prmt.b32.b4e r0, r1, r2, r3", 0x77881122, {0x44332211, 0x88776655, 1}},
    {"prmt.b32.ecl r0, r1, r2, r3", 0x44333333, {0x44332211, 0x88776655, 2}},
    {"prmt.b32.ecr r0, r1, r2, r3", 0x22222211, {0x44332211, 0x88776655, 1}},
    {"prmt.b32.rc16 r0, r1, r2, r3", 0x44334433, {0x44332211, 0x88776655, 1}},
    {"mov.b64 d0, {h1, h2, h3, 7}", 0x0007000300020001, {0xF0001, 2, 3}},
    {"mov.b64 {_, r0}, d1", 0x12, {0x1200000034}},

    {"setp.lt.s32 p0, r1, r2", 1, {-1, 0}},
    {"setp.lo.u32 p0, r1, r2", 0, {-1, 0}},
    {"setp.eq.b16 p0, h1, h2", 1, {0x10005, 0x20005}},
    {"setp.gt.and.s32 p4|p0, r1, r2, !p3", 1, {1, 2, 0}},
    {"set.le.u32.s32 r0, r1, r2", 0xFFFFFFFF, {2, 2}},
    {"set.le.f32.s32 r0, r1, r2", 0x3F800000, {2, 2}},
    {"slct.b32.s32 r0, r1, r2, r3", 2, {1, 2, -1}},
    {"not.pred p4, p1; xor.pred p0, p4, p2", 0, {0, 1}},
};

enum {
  ONE = 0x3F800000,
  TWO = 0x40000000,
  THREE = 0x40400000,
  INF = 0x7F800000,
  QNAN = 0x7FFFFFFF
};
#define MINUS 0x80000000
#define ONE_F64 0x3FF0000000000000

static const Case FLOATS[] = {
    {"add.rn.f32 r0, r1, r2", ONE, {ONE, 0x33800000}}, // a tie, to even
    {"add.rp.f32 r0, r1, r2", ONE + 1, {ONE, 1}},
    {"add.rp.ftz.f32 r0, r1, r2", ONE, {ONE, 1}},
    {"sub.rz.f32 r0, r1, r2", ONE - 1, {ONE, 1}},
    {"sub.rm.f32 r0, r1, r2", MINUS, {ONE, ONE}},
    {"add.rp.f64 d0, d1, d2", ONE_F64 + 1, {ONE_F64, 1}},
    {"add.sat.f32 r0, r1, r2", ONE, {ONE, ONE}},
    {"add.sat.f32 r0, r1, r2", 0, {QNAN, ONE}},
    {"sub.f32 r0, r1, r2", QNAN, {INF, INF}},
    {"mul.rz.f32 r0, r1, r2", INF - 1, {INF - 1, TWO}},
    {"mul.ftz.f32 r0, r1, 0.5", MINUS, {0x80800000}},
    {"fma.rn.f32 r0, r1, r2, r3", 0x28800000, {ONE + 1, ONE + 1, MINUS | (ONE + 2)}}, // 2^-46
    {"fma.rm.f64 d0, d1, d1, d2", ONE_F64 - 1, {ONE_F64, TOP + 1}},
    {"div.rz.f32 r0, r1, r2", 0x3EAAAAAA, {ONE, THREE}},
    {"div.rn.f32 r0, r1, r2", 0x3EAAAAAB, {ONE, THREE}},
    {"div.approx.ftz.f32 r0, r1, r2", 0, {0x7F000000, 0x7F000000}},
    {"rcp.rp.f64 d0, d1", 0x3FD5555555555556, {0x4008000000000000}},
    {"rcp.approx.ftz.f64 d0, d1", 0x3FE0000000000000, {0x40000000FFFFFFFF}},
    {"sqrt.rp.f32 r0, r1", 0x3FB504F4, {TWO}},
    {"rsqrt.approx.f32 r0, r1", 0x3F000000, {0x40800000}},
    {"ex2.approx.f32 r0, r1", 0x41000000, {THREE}},
    {"lg2.approx.f32 r0, r1", MINUS | INF, {0}},
    {"tanh.approx.f32 r0, r1", ONE, {INF}},
    {"min.f32 r0, r1, r2", ONE, {QNAN, ONE}},
    {"min.f32 r0, r1, r2", MINUS, {0, MINUS}},
    {"max.NaN.f32 r0, r1, r2", QNAN, {0x7FC00000, ONE}},
    {"max.xorsign.abs.f32 r0, r1, r2", MINUS | TWO, {MINUS | ONE, TWO}},
    {"neg.ftz.f32 r0, r1", MINUS, {1}},
    {"copysign.f32 r0, r1, r2", MINUS | TWO, {MINUS | ONE, TWO}},
    {"testp.subnormal.f32 p0, r1", 1, {1}},
    {"testp.normal.f32 p0, r1", 1, {0}},
    {"setp.ne.f32 p0, r1, r2", 0, {QNAN, ONE}},
    {"setp.neu.f32 p0, r1, r2", 1, {QNAN, ONE}},
    {"setp.eq.ftz.f32 p0, r1, r2", 1, {1, MINUS}},

    {"add.f16x2 r0, r1, r2", 0x42003C00, {0x3C003C00, 0x40001000}},
    {"mul.ftz.f16 h0, h1, h2", 0, {0x0400, 0x3800}},
    {"mul.f16 h0, h1, h2", 0x0200, {0x0400, 0x3800}},
    {"fma.rn.relu.f16x2 r0, r1, r2, r3", 0x00004000, {0xC0003C00, 0x3C003C00, 0x3C003C00}},
    {"fma.rn.bf16 h0, h1, h2, h3", 0x3F91, {0x3F88, 0x3F88, 0x0080}}, // just above a tie
    {"abs.bf16x2 r0, r1", 0x3F804000, {0xBF80C000}},
    {"max.bf16x2 r0, r1, r2", 0x3F804000, {0x7FFF4000, 0x3F80C040}},
    {"setp.lt.f16x2 p4|p0, r1, r2", 1, {0x3C004000, 0x40003C00}},
    {"set.lt.f16x2.f16x2 r0, r1, r2", 0x3C000000, {0x3C004000, 0x40003C00}},
};

static const Case CONVERSIONS[] = {
    {"cvt.s32.s8 r0, r1", 0xFFFFFF80, {0x180}},
    {"cvt.s8.s32 r0, r1", 0xFFFFFF80, {0x180}},
    {"cvt.u64.u16 d0, h1", 0xFFFF, {ALL}},
    {"cvt.sat.u8.s32 r0, r1", 0, {-3}},
    {"cvt.sat.s32.u64 r0, d1", 0x7FFFFFFF, {ALL}},
    {"cvt.pack.sat.s8.s32.b32 r0, r1, r2, r3", 0x56787F80, {300, -300, 0x12345678}},
    {"cvt.rn.f32.u64 r0, d1", 0x5F000001, {0x8000008000000001}}, // rounding twice would tie
    {"cvt.rm.f32.s32 r0, r1", 0xCB800001, {-0x1000001}},
    {"cvt.rz.f16.u32 h0, r1", 0x7BFF, {100000}},
    {"cvt.rni.s32.f32 r0, r1", 2, {0x40200000}},
    {"cvt.rmi.s32.f32 r0, r1", 0xFFFFFFFF, {MINUS | 1}},
    {"cvt.rzi.u32.f32 r0, r1", 0, {MINUS | TWO}},
    {"cvt.rzi.s64.f32 d0, r1", TOP - 1, {INF}},
    {"cvt.rzi.s32.f32 r0, r1", 0, {QNAN}},
    {"cvt.rzi.s64.f32 d0, r1", TOP, {QNAN}},
    {"cvt.rpi.f32.f32 r0, r1", TWO, {ONE + 1}},
    {"cvt.sat.f32.f32 r0, r1", 0, {MINUS | TWO}},
    {"cvt.rz.f32.f64 r0, d1", ONE - 1, {ONE_F64 - 1}},
    {"cvt.f32.f16 r0, h1", 0x33800000, {1}},
    {"cvt.rn.f16.f32 h0, r1", 0x7C00, {0x477FF000}},
    {"cvt.rn.satfinite.f16.f32 h0, r1", 0x7BFF, {INF}},
    {"cvt.rn.bf16.f32 h0, r1", 0x3F82, {0x3F818000}},
    {"cvt.rn.relu.f16x2.f32 r0, r1, r2", 0x3C000000, {ONE, MINUS | ONE}},
    {"cvt.rna.tf32.f32 r4, r1; and.b32 r0, r4, ~0x1FFF", 0x3F802000, {0x3F801000}},
    {"cvt.rn.tf32.f32 r0, r1", ONE, {0x3F801000}},
    {"cvt.rn.satfinite.e4m3x2.f32 h0, r1, r2", 0x7E38, {INF, ONE}},
    {"cvt.rn.satfinite.e5m2x2.f16x2 h0, r1", 0x7B3C, {0x7C003C80}},
    {"cvt.rn.f16x2.e4m3x2 r0, h1", 0x7FFF1800, {0x7F01}},
};

// The result is what becomes of the first input, at `mine`.
static const Case ATOMICS[] = {
    {"atom.global.inc.u32 r4, [mine], r2", 0, {5, 5}},
    {"atom.global.dec.u32 r4, [mine], r2", 9, {0, 9}},
    {"atom.min.s32 r4, [mine], r2", 0xFFFFFFFE, {5, -2}},
    {"red.global.max.u64 [mine], d2", ALL, {5, ALL}},
    {"atom.global.cas.b16 h4, [mine+2], h2, h3", 0x00070001, {0x00020001, 2, 7}},
    {"atom.global.cas.b32 r4, [mine], r2, r3", 1, {1, 2, 7}},
    {"atom.global.exch.b32 r4, [mine], r2; st.global.b32 [mine+4], r4", 0x100000002, {1, 2}},
    {"red.global.add.f32 [mine], r2", 0, {1, 1}},
    {"red.global.add.noftz.f16x2 [mine], r2", 0x40000002, {0x3C000001, 0x3C000001}},
    {"atom.global.add.v2.f32 {r4, r5}, [mine], {r2, r3}", 0x4000000040000000, {ONE, ONE, TWO}},
    {"red.global.max.noftz.v2.bf16 [mine], {h2, h3}", 0x40004040, {0x40003F80, 0x4040, 0x3F80}},
};

static const Case BLACKWELL[] = {
    {"add.rn.f32x2 d0, d1, d2", 0x4040000040000000, {0x400000003F800000, 0x3F8000003F800000}},
    {"max.abs.f32 r0, r1, r2, r3", THREE, {ONE, QNAN, MINUS | THREE}},
    {"min.NaN.f32 r0, r1, r2, r3", QNAN, {ONE, QNAN, TWO}},
    {"fma.rn.f32.bf16 r0, h1, h2, r3", THREE, {0x3F80, 0x4000, ONE}},
};

static void check_cases(const Case *cases, int count, TestKernel kernel, bool in_memory) {
  static const char setup[] =
      "setp.ne.u32 p7, t, 0; @p7 ret;\n"
      "ld.global.b64 d1, [buffer]; ld.global.b64 d2, [buffer+8]; ld.global.b64 d3, [buffer+16];\n"
      "cvt.u32.u64 r1, d1; cvt.u32.u64 r2, d2; cvt.u32.u64 r3, d3;\n"
      "cvt.u16.u64 h1, d1; cvt.u16.u64 h2, d2; cvt.u16.u64 h3, d3;\n"
      "setp.ne.b64 p1, d1, 0; setp.ne.b64 p2, d2, 0; setp.ne.b64 p3, d3, 0;\n"
      "mov.b64 d0, 0; mov.b32 r0, 0; mov.b16 h0, 0; mov.pred p0, 0;\n";
  static const char store[] = "cvt.u64.u32 d5, r0; cvt.u64.u16 d6, h0; selp.b64 d7, 1, 0, p0;\n"
                              "or.b64 d0, d0, d5; or.b64 d0, d0, d6; or.b64 d0, d0, d7;\n"
                              "st.global.b64 [buffer], d0;";
  Arena arena = {0};
  for (const Case *test = cases; test < cases + count; test++) {
    TestResult result;
    kernel.body = arena_format(&arena, "%s%s;\n%s", setup, test->code, in_memory ? "" : store);
    kernel.input = test->inputs;
    kernel.input_size = sizeof test->inputs;
    if (check_runs(&kernel, &result) && !CHECK_EQ(result.words[0], test->expected))
      fprintf(stderr, "  from %s\n", test->code);
  }
  arena_free(&arena);
}

int main(int argc, char **argv) {
  TestKernel kernel = {.on_gpu = wants_gpu(argc, argv)};
  check_cases(INTEGERS, COUNT_OF(INTEGERS), kernel, false);
  check_cases(FLOATS, COUNT_OF(FLOATS), kernel, false);
  check_cases(CONVERSIONS, COUNT_OF(CONVERSIONS), kernel, false);
  check_cases(ATOMICS, COUNT_OF(ATOMICS), kernel, true);
  check_cases(BLACKWELL, COUNT_OF(BLACKWELL), (TestKernel){.target = "sm_100", .version = "8.8"},
              false);
  return check_status();
}
