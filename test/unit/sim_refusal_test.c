// What the simulator will not load or launch: what a target lacks, what it does not know, and text
// that is not PTX.
#include "test/unit/sim_check.h"

#include "utils/bits.h"

#define MMA_OPERANDS " {r0, r1, r2, r3}, {r4, r5, r6, r7}, {r8, r9}, {r0, r1, r2, r3}"

// As ptxas 12.9 has it.
static const struct {
  const char *last_without, *first_with, *code;
} NEWER[] = {
    {"sm_60", "sm_61", "dp4a.s32.s32 r0, r1, r2, r3"},
    {"sm_62", "sm_70", "ld.acquire.gpu.global.b32 r0, [mine]"},
    {"sm_62", "sm_70", "atom.global.gpu.acq_rel.add.u32 r0, [mine], 1"},
    {"sm_62", "sm_70", "fence.acq_rel.gpu"},
    {"sm_62", "sm_70", "atom.global.cas.b16 h0, [mine], h1, h2"},
    {"sm_62", "sm_70", "atom.global.add.noftz.f16 h0, [mine], h1"},
    {"sm_62", "sm_70", "ld.global.L1::evict_last.b32 r0, [mine]"},
    {"sm_62", "sm_70", "match.any.sync.b32 r0, r1, -1"},
    {"sm_72", "sm_75", "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [smem]"},
    {"sm_72", "sm_75",
     "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r0,r1}, {r2}, {r3}, {r0,r1}"},
    {"sm_72", "sm_75", "tanh.approx.f32 r0, r1"},
    {"sm_75", "sm_80", "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" MMA_OPERANDS},
    {"sm_75", "sm_80", "cp.async.commit_group"},
    {"sm_75", "sm_80", "redux.sync.add.s32 r0, r1, -1"},
    {"sm_75", "sm_80", "max.NaN.f32 r0, r1, r2"},
    {"sm_75", "sm_80", "max.f16 h0, h1, h2"},
    {"sm_75", "sm_80", "cvt.rn.bf16.f32 h0, r1"},
    {"sm_75", "sm_80", "createpolicy.fractional.L2::evict_last.b64 d0, 1.0"},
    {"sm_87", "sm_89", "cvt.rn.satfinite.e4m3x2.f32 h0, r1, r2"},
    {"sm_87", "sm_89", "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32" MMA_OPERANDS},
    {"sm_89", "sm_90", "add.bf16 h0, h1, h2"},
    {"sm_89", "sm_90", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [smem], {r0}"},
    {"sm_89", "sm_90", "red.global.add.v2.f32 [mine], {r0, r1}"},
    {"sm_89", "sm_90", "mov.u32 r0, %clusterid.x"},
    {"sm_90a", "sm_100", "fma.rn.f32x2 d0, d1, d2, d3"},
    {"sm_90a", "sm_100", "max.f32 r0, r1, r2, r3"},
    {"sm_90a", "sm_100", "ld.global.v4.b64 {d0, d1, d2, d3}, [buffer]"},
};

static void test_targets(void) {
  Arena arena = {0};
  for (int i = 0; i < COUNT_OF(NEWER); i++) {
    TestKernel kernel = {arena_format(&arena, "ret; %s;", NEWER[i].code), .version = "8.8",
                         .target = NEWER[i].first_with};
    TestResult result;
    check_runs(&kernel, &result);
    kernel.target = NEWER[i].last_without;
    const char *text = arena_format(&arena, "needs %s or later, but the target is %s",
                                    NEWER[i].first_with, NEWER[i].last_without);
    CHECK_EQ(check_stops(&kernel, FAULT_INVALID, text).source.line, 10);
  }
  arena_free(&arena);
  check_stops(&(TestKernel){"cvt.f32.bf16 r0, h0;", .target = "sm_80", .version = "7.0"},
              FAULT_INVALID, "needs PTX 7.1 or later, but the version is 7.0");
  check_stops(&(TestKernel){"", .version = "7.0"}, FAULT_INVALID, "'sm_90' needs PTX 7.8");
  check_stops(&(TestKernel){"wgmma.fence.sync.aligned;", .target = "sm_100a"}, FAULT_INVALID,
              "needs sm_90a");
  check_stops(&(TestKernel){"setmaxnreg.dec.sync.aligned.u32 40;"}, FAULT_INVALID,
              "such as sm_90a");
  check_stops(&(TestKernel){"", .target = "sm_80", .blocks = 2}, FAULT_INVALID,
              "sm_80 has no clusters");
  check_stops(&(TestKernel){"shfl.idx.b32 r0, t, 0, 31;"}, FAULT_INVALID, "needs .sync");
  check_stops(&(TestKernel){"", .target = "sm_35"}, FAULT_UNSUPPORTED, "target 'sm_35'");
}

static void test_limits(void) {
  TestResult result;
  check_runs(&(TestKernel){"", .target = "sm_61", .shared = 48 << 10, .warps = 32}, &result);
  check_stops(&(TestKernel){".shared .b8 one;", .target = "sm_61", .shared = 48 << 10},
              FAULT_INVALID, "sm_61 has 49152");
  check_stops(&(TestKernel){"", .target = "sm_86", .shared = 100 << 10}, FAULT_INVALID, "101376");
  check_stops(&(TestKernel){"", .warps = 33}, FAULT_INVALID, "1024 threads");
  check_stops(&(TestKernel){".shared .b32 big[20000];"}, FAULT_INVALID, "the limit is 49152");
  static const char *const ENTRIES[][2] = {
      {"test(.param .u64 a) .reqntid 64", "needs 64 threads, but the launch has 32"},
      {"test(.param .u64 a) .maxntid 4, 4", "allows 16 threads"},
      {"test()", "has 0 parameters"},
      {"other()", "no entry named 'test'"},
  };
  for (int i = 0; i < COUNT_OF(ENTRIES); i++) {
    char ptx[PRINTED_BYTES];
    snprintf(ptx, sizeof ptx, ".version 7.0 .target sm_80 .address_size 64 .entry %s {}",
             ENTRIES[i][0]);
    run_text(&(TestKernel){0}, ptx, &result);
    CHECK(!result.ran && strstr(result.fault.message, ENTRIES[i][1]));
  }
}

static const struct {
  FaultKind kind;
  int column;
  const char *code, *message;
} WRONG[] = {
    {FAULT_UNSUPPORTED, 1, "tcgen05.shift.cta_group::1.down [r0];",
     "instruction 'tcgen05.shift.cta_group::1.down'"},
    {FAULT_UNSUPPORTED, 1, "add.rn.s32 r0, r1, r2;", "instruction 'add.rn.s32'"},
    {FAULT_UNSUPPORTED, 1, "cvt.f16.f32 h0, r0;", "instruction 'cvt.f16.f32'"},
    {FAULT_UNSUPPORTED, 1, ".texref picture;", "directive '.texref'"},
    {FAULT_INVALID, 1, "add.s32 r0, r1;", "too few operands"},
    {FAULT_INVALID, 1, "neg.s32 r0, r1, r2;", "too many operands"},
    {FAULT_INVALID, 17, "add.s32 r0, r1, d2;", "operand 3 of 'add.s32' must be a register of 32"},
    {FAULT_INVALID, 9, "add.s32 1, r1, r2;", "must be a register"},
    {FAULT_INVALID, 13, "mov.b32 r0, r99;", "'r99' is not a register"},
    {FAULT_INVALID, 13, "mov.b32 r0, %tid.w;", "'%tid.w' is not declared"},
    {FAULT_INVALID, 13, "mov.f32 r0, 1;", "floating-point constant"},
    {FAULT_INVALID, 13, "mov.b32 r0, 0f3F80;", "found '0f3F80'"},
    {FAULT_INVALID, 2, "@r0 ret;", "must be a predicate"},
    {FAULT_INVALID, 5, "bra AWAY; { AWAY: }", "no label 'AWAY'"},
    {FAULT_INVALID, 11, ".reg .b32 t;", "declared twice"},
    {FAULT_INVALID, 13, "add.u32 r0, r1.b0, r2;", "free of this selector"},
    {FAULT_INVALID, 22, "vadd.u32.u32.u32 r0, r1.h2, r2;", "free of this selector"},
    {FAULT_INVALID, 31, ".reg .v2 .b32 v; mov.b32 r0, v.z;", "an element of the vector"},
    {FAULT_INVALID, 18, "ld.global.v2.b32 r0, [mine];", "a list of 2"},
    {FAULT_INVALID, 19, "ld.global.b32 r0, mine;", "an address"},
    {FAULT_INVALID, 20, "ld.global.b32 r0, [smem];", "in .global memory"},
    {FAULT_INVALID, 43, "cp.async.cg.shared.global [slot], [mine], 8;", "one of {16}"},
    {FAULT_INVALID, 6, "call nobody;", "not a declared function"},
    {FAULT_UNSUPPORTED, 1, "call missing;", "'missing' has no body"},
    {FAULT_INVALID, 16, ".param .b32 a; call again, (a);", "does not match"},
    {FAULT_INVALID, 1, "/* endless", "expected an instruction"},
};

static void test_wrong_text(void) {
  const char *header = ".extern .func missing(); .func again() { call again; }";
  for (int i = 0; i < COUNT_OF(WRONG); i++) {
    Fault fault =
        check_stops(&(TestKernel){WRONG[i].code, header}, WRONG[i].kind, WRONG[i].message);
    CHECK_EQ(fault.source.line, 10);
    CHECK_EQ(fault.source.column, WRONG[i].column);
  }
  check_stops(&(TestKernel){"call again;", header}, FAULT_UNSUPPORTED, "recurses");
  for (const char *opener = "({-"; *opener; opener++) {
    char deep[10000] = "mov.b32 r0, ";
    size_t start = *opener == '{' ? 0 : strlen(deep);
    memset(deep + start, *opener, sizeof deep - start - 1);
    check_stops(&(TestKernel){deep}, FAULT_UNSUPPORTED, "nested too deeply");
  }
}

// Cuts a kernel short at every byte, and changes every byte: it runs or gets a message.
static void test_damaged_text(void) {
  static const char marks[] = "{}[]();,.@!%-+|<>=\"09x_ ";
  Arena arena = {0};
  TestKernel kernel = {
      "{ .param .b32 a; st.param.b32 [a], t; call.uni f, (a); } L: setp.lt.u32 p0|p1, t, (1<<2);\n"
      ".loc 1 2 3\n@!p0 bra END; ld.global.v2.b32 {r0, _}, [table+0]; add.f32 r0, r0, 0f3F800000;\n"
      "st.shared.b32 [slot], r0; END: bar.sync 0;",
      ".global .align 8 .u32 table[2] = {1, -2}; .func f(.param .b32 x) { ret; }",
      .step_limit = 1000};
  TestResult result;
  check_runs(&kernel, &result);
  char *ptx = kernel_text(&arena, &kernel);
  for (size_t i = 0; ptx[i]; i++) {
    const char kept = ptx[i];
    const char damage[] = {'\0', marks[hash_combine(0, i) % (sizeof marks - 1)]};
    for (int j = 0; j < COUNT_OF(damage); j++) {
      ptx[i] = damage[j];
      run_text(&kernel, ptx, &result);
      CHECK(result.ran || (result.fault.kind != FAULT_NONE && result.fault.message[0]));
    }
    ptx[i] = kept;
  }
  arena_free(&arena);
}

int main(void) {
  test_targets();
  test_limits();
  test_wrong_text();
  test_damaged_text();
  return check_status();
}
