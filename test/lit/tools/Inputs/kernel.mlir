// x[0] = x[0] * a + a, already in the LLVM dialect.
module attributes {"ttg.num-warps" = 2 : i32, ttg.shared = 512 : i32, ttg.target = "cuda:80"} {
  llvm.func @scale(%x: !llvm.ptr<1>, %a: f32) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 64>} {
    %0 = llvm.load %x : !llvm.ptr<1> -> f32
    %1 = llvm.fmul %0, %a : f32 loc("scale.py":7:12)
    %2 = llvm.fadd %1, %a : f32 loc("scale.py":7:16)
    llvm.store %2, %x : f32, !llvm.ptr<1> loc(callsite(unknown at "scale.py":8:4))
    llvm.return
  } loc("scale.py":5:0)
}
