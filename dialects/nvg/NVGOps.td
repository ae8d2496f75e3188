// The nvg dialect, which holds the steps inside Triton's lowering.

include "dialects/tt/TTDialect.td"

def NVG_Dialect : Dialect {
  let name = "nvg";
  let cppNamespace = "::mlir::nvg";
  let summary = "the steps of Triton's lowering";
  let description = [{
    These ops stand among LLVM's for two passes, until Triton writes them as inline PTX. They are read
    and printed, and MLIR's own passes take them, but ours do not.
  }];
}

class NVG_Op<string mnemonic, list<Trait> traits> : DocumentedOp<NVG_Dialect, mnemonic, traits>;

def NVG_Registers : TT_Constraint<"mlirTypeIsALLVMStructType", "LLVM struct">;
def NVG_Factor : AnyTypeOf<[NVG_Registers, I64], "LLVM struct or matrix descriptor">;

class NVG_Pointer<int space> : Type<CPred<"$_self == pointerTo($_self.getContext(), " # space # ")">,
                                    "!llvm.ptr<" # space # ">">,
                               BuildableType<"pointerTo($_builder.getContext(), " # space # ")">;

class NVG_QueryOp<string mnemonic, Type type> : NVG_Op<mnemonic, [Pure]> {
  let example = "// given nothing\n%x = nvg." # mnemonic;
  let results = (outs type:$result);
  let assemblyFormat = "attr-dict";
}

def NVG_ClusterIdOp : NVG_QueryOp<"cluster_id", I32> { let summary = "The block's rank in its cluster"; }
def NVG_WarpIdOp : NVG_QueryOp<"warp_id", I32> { let summary = "The warp's number in its partition"; }
def NVG_TensorMemoryBaseOp : NVG_QueryOp<"tensor_memory_base", NVG_Pointer<6>> {
  let summary = "The start of the block's tensor memory";
}

def NVG_LdAcquireOp : NVG_Op<"ld_acquire", [Effects<[Reads<GlobalMemory, "address", mask="mask">,
                                                     Acquires<"acquires">]>]> {
  let summary = "Load one number with a memory ordering";
  let description = "It stands for an atomic update that changes nothing.";
  let example = [{
    // given %p: !llvm.ptr<1>, %go: i1
    %x = nvg.ld_acquire acquire, gpu, %p, %go : (!llvm.ptr<1>) -> i32
  }];
  let arguments = (ins NVG_Pointer<1>:$address, Optional<I1>:$mask, TT_MemSemantic:$sem,
                       TT_MemScope:$scope);
  let results = (outs TT_Scalar:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $address (`,` $mask^)? attr-dict `:` functional-type($address, $result)
  }];
}

def NVG_WgmmaOp : NVG_Op<"wgmma", [Effects<[Reads<SharedMemory, "", Multiplies>, StaysInPlace]>]> {
  let summary = "Start one `wgmma` instruction";
  let description = [{
    The element types count from 0 through s8, s32, e4m3, e5m2, f16, bf16, tf32 and f32. A layout is 0
    for rows and 1 for columns.
  }];
  let example = [{
    // given %a: i64, %b: i64, %go: i1
    %started = nvg.wgmma %a, %b, %go {eltTypeA = 4 : i32, eltTypeB = 4 : i32, eltTypeC = 7 : i32,
        k = 16 : i32, layoutA = 0 : i32, layoutB = 1 : i32, m = 64 : i32, n = 8 : i32}
        : (i64, i64, i1) -> !llvm.struct<(f32, f32, f32, f32)>
    %d = nvg.wgmma_wait_group %started {pendings = 0 : i32} : !llvm.struct<(f32, f32, f32, f32)>
  }];
  let arguments = (ins NVG_Factor:$a, NVG_Factor:$b, I1:$useC, Optional<NVG_Registers>:$c, I32Attr:$m,
                       I32Attr:$n, I32Attr:$k, I32Attr:$eltTypeA, I32Attr:$eltTypeB, I32Attr:$eltTypeC,
                       I32Attr:$layoutA, I32Attr:$layoutB);
  let results = (outs NVG_Registers:$d);
  let assemblyFormat = "$a `,` $b `,` $useC (`,` $c^)? attr-dict `:` functional-type(operands, results)";
}

def NVG_WgmmaWaitGroupOp : NVG_Op<"wgmma_wait_group", [Effects<[WaitsFor<Multiplies, "pendings">]>,
                                                       AllTypesMatch<["input", "output"]>]> {
  let summary = "Wait for groups of `wgmma` instructions";
  let description = "Passes its operand on once all but the newest `pendings` groups are complete.";
  let example = NVG_WgmmaOp.example;
  let arguments = (ins NVG_Registers:$input, I32Attr:$pendings);
  let results = (outs NVG_Registers:$output);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}
