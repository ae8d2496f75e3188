module attributes {"ttg.barriers-inserted" = "d15b98446d55525f", "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 8 : i32, "ttg.shared-allocated" = "d15b98446d55525f", ttg.target = "cuda:80", "ttg.threads-per-warp" = 32 : i32} {
  llvm.mlir.global external @global_smem() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<0 x i8>
  llvm.func @rows(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<1>, %arg2: !llvm.ptr<1>, %arg3: !llvm.ptr<1>) attributes {nvvm.kernel, nvvm.reqntid = array<i32: 128>} {
    %0 = llvm.mlir.constant(96 : i32) : i32
    %1 = llvm.mlir.constant(16 : i32) : i32
    %2 = llvm.mlir.constant(8 : i32) : i32
    %3 = llvm.mlir.constant(4 : i32) : i32
    %4 = llvm.mlir.constant(2 : i32) : i32
    %5 = llvm.mlir.constant(0.000000e+00 : f16) : f16
    %6 = llvm.mlir.constant(31 : i32) : i32
    %7 = llvm.mlir.constant(-1 : i32) : i32
    %8 = llvm.mlir.constant(1 : i32) : i32
    %9 = llvm.mlir.constant(0 : i16) : i16
    %10 = llvm.mlir.constant(127 : i32) : i32
    %11 = llvm.mlir.constant(0 : i32) : i32
    %12 = nvvm.read.ptx.sreg.tid.x : i32
    %13 = llvm.and %12, %10 : i32
    %14 = llvm.getelementptr %arg0[%13] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i16
    %15 = llvm.inline_asm has_side_effects "ld.global.b16 $0, [$1];", "=h,l" %14 : (!llvm.ptr<1>) -> i16
    %16 = llvm.bitcast %15 : i16 to f16
    %17 = llvm.mlir.poison : vector<2xf16>
    %18 = llvm.insertelement %16, %17[%11 : i32] : vector<2xf16>
    %19 = llvm.insertelement %5, %18[%8 : i32] : vector<2xf16>
    %20 = llvm.bitcast %19 : vector<2xf16> to i32
    %21 = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%7, %20, %8, %6) : (i32, i32, i32, i32) -> i32
    %22 = llvm.bitcast %21 : i32 to vector<2xf16>
    %23 = llvm.extractelement %22[%11 : i32] : vector<2xf16>
    %24 = llvm.intr.maxnum(%16, %23) : (f16, f16) -> f16
    %25 = llvm.insertelement %24, %17[%11 : i32] : vector<2xf16>
    %26 = llvm.insertelement %5, %25[%8 : i32] : vector<2xf16>
    %27 = llvm.bitcast %26 : vector<2xf16> to i32
    %28 = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%7, %27, %4, %6) : (i32, i32, i32, i32) -> i32
    %29 = llvm.bitcast %28 : i32 to vector<2xf16>
    %30 = llvm.extractelement %29[%11 : i32] : vector<2xf16>
    %31 = llvm.intr.maxnum(%24, %30) : (f16, f16) -> f16
    %32 = llvm.insertelement %31, %17[%11 : i32] : vector<2xf16>
    %33 = llvm.insertelement %5, %32[%8 : i32] : vector<2xf16>
    %34 = llvm.bitcast %33 : vector<2xf16> to i32
    %35 = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%7, %34, %3, %6) : (i32, i32, i32, i32) -> i32
    %36 = llvm.bitcast %35 : i32 to vector<2xf16>
    %37 = llvm.extractelement %36[%11 : i32] : vector<2xf16>
    %38 = llvm.intr.maxnum(%31, %37) : (f16, f16) -> f16
    %39 = llvm.insertelement %38, %17[%11 : i32] : vector<2xf16>
    %40 = llvm.insertelement %5, %39[%8 : i32] : vector<2xf16>
    %41 = llvm.bitcast %40 : vector<2xf16> to i32
    %42 = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%7, %41, %2, %6) : (i32, i32, i32, i32) -> i32
    %43 = llvm.bitcast %42 : i32 to vector<2xf16>
    %44 = llvm.extractelement %43[%11 : i32] : vector<2xf16>
    %45 = llvm.intr.maxnum(%38, %44) : (f16, f16) -> f16
    %46 = llvm.insertelement %45, %17[%11 : i32] : vector<2xf16>
    %47 = llvm.insertelement %5, %46[%8 : i32] : vector<2xf16>
    %48 = llvm.bitcast %47 : vector<2xf16> to i32
    %49 = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%7, %48, %1, %6) : (i32, i32, i32, i32) -> i32
    %50 = llvm.bitcast %49 : i32 to vector<2xf16>
    %51 = llvm.extractelement %50[%11 : i32] : vector<2xf16>
    %52 = llvm.intr.maxnum(%45, %51) : (f16, f16) -> f16
    %53 = llvm.mlir.addressof @global_smem : !llvm.ptr<3>
    %54 = llvm.and %12, %0 : i32
    %55 = llvm.lshr %54, %3 : i32
    %56 = llvm.getelementptr %53[%55] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i8
    %57 = llvm.bitcast %52 : f16 to i16
    llvm.store %57, %56 {alignment = 2 : i64} : i16, !llvm.ptr<3>
    nvvm.barrier0
    %58 = llvm.load %53 {alignment = 8 : i64} : !llvm.ptr<3> -> vector<2xi32>
    %59 = llvm.extractelement %58[%11 : i32] : vector<2xi32>
    %60 = llvm.extractelement %58[%8 : i32] : vector<2xi32>
    %61 = llvm.bitcast %59 : i32 to vector<2xf16>
    %62 = llvm.extractelement %61[%11 : i32] : vector<2xf16>
    %63 = llvm.extractelement %61[%8 : i32] : vector<2xf16>
    %64 = llvm.bitcast %60 : i32 to vector<2xf16>
    %65 = llvm.extractelement %64[%11 : i32] : vector<2xf16>
    %66 = llvm.extractelement %64[%8 : i32] : vector<2xf16>
    %67 = llvm.intr.maxnum(%62, %63) : (f16, f16) -> f16
    %68 = llvm.intr.maxnum(%65, %66) : (f16, f16) -> f16
    %69 = llvm.intr.maxnum(%67, %68) : (f16, f16) -> f16
    %70 = llvm.icmp "eq" %13, %11 : i32
    nvvm.barrier0
    %71 = llvm.bitcast %69 : f16 to i16
    %72 = llvm.inline_asm has_side_effects "@$4 atom.global.gpu.acq_rel.add.noftz.f16 $0, [$2], $3;", "=h,0,l,h,b" %9, %arg1, %71, %70 : (i16, !llvm.ptr<1>, i16, i1) -> i16
    llvm.return
  }
}

