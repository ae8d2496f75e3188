// The ops of the ttg dialect: layout conversion, shared-memory buffers and asynchronous copies.

include "dialects/ttg/TTGDialect.td"
include "dialects/ttg/TTGRingOps.td"
include "dialects/ttg/TTGWarpOps.td"

def TTG_ConvertLayoutOp : TTG_Op<"convert_layout", [Pure]> {
  let summary = "Move a tensor to another layout";
  let description = "The elements stay the same; only which thread holds each one changes.";
  let example = [{
    // given %x: tensor<64x32xf16, #blocked>
    %y = ttg.convert_layout %x : tensor<64x32xf16, #blocked> -> tensor<64x32xf16, #mma>
  }];
  let arguments = (ins TT_Tensor:$src);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TTG_Fp4ToFpOp : TTG_Op<"fp4_to_fp", [Pure]> {
  let summary = "Unpack pairs of e2m1 numbers";
  let description = "Each byte gives two elements along `axis`, its low half first.";
  let example = [{
    // given %bytes: tensor<64x32xi8, #blocked>
    %x = ttg.fp4_to_fp %bytes {axis = 1 : i32} : tensor<64x32xi8, #blocked> -> tensor<64x64xbf16, #pairs>
  }];
  let arguments = (ins TT_IntTensor:$src, I32Attr:$axis);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TTG_GlobalScratchAllocOp : TTG_Op<"global_scratch_alloc", [Effects<[Allocates<GlobalMemory>]>]> {
  let summary = "Take bytes of this program's scratch in global memory";
  let description = "The launcher provides the scratch. Each run of the op gives the same bytes.";
  let example = [{
    // given nothing
    %bytes = ttg.global_scratch_alloc {alignment = 128 : i32, nbytes = 128 : i32} : !tt.ptr<i8>
  }];
  let arguments = (ins I32Attr:$nbytes, I32Attr:$alignment);
  let results = (outs TT_PointerType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def TTG_LocalBarrierOp : TTG_Op<"local_barrier", [Effects<[Barrier<SharedMemory>]>]> {
  let summary = "Wait for the program's other warps";
  let description = "As `gpu.barrier`, but it need only order accesses to shared memory.";
  let example = [{
    // given nothing
    ttg.local_barrier
  }];
  let assemblyFormat = "attr-dict";
}

//===--- Buffers ---===//

def TTG_LocalAllocOp : TTG_Op<"local_alloc", [
    Effects<[Allocates<SharedMemory>, Writes<SharedMemory, "result", when="has_operands">]>]> {
  let summary = "Make a buffer in shared memory";
  let description = [{
    The buffer starts with the contents of `src`; without `src` it must be mutable. It lives until its
    last use. `alignment` counts bytes.
  }];
  let example = [{
    // given %x: tensor<64x32xf16, #blocked>
    %buffer = ttg.local_alloc %x
        : (tensor<64x32xf16, #blocked>) -> !ttg.memdesc<64x32xf16, #shared, #smem>
  }];
  let arguments = (ins Optional<TT_Tensor>:$src, OptionalAttr<I32Attr>:$alignment);
  let results = (outs TTG_MemDescType:$result);
  let assemblyFormat = "($src^)? attr-dict `:` functional-type(operands, results)";
}

def TTG_LocalDeallocOp : TTG_Op<"local_dealloc", [Effects<[Frees<ItsMemory, "src">]>]> {
  let summary = "End a buffer's life";
  let description = [{
    Keeps the buffer's memory reserved up to here, which matters while copies into it are in flight.
  }];
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.local_dealloc %buffer : !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
  }];
  let arguments = (ins TTG_MemDescType:$src);
  let assemblyFormat = "$src attr-dict `:` qualified(type($src))";
}

def TTG_LocalLoadOp : TTG_Op<"local_load", [Effects<[Reads<SharedMemory, "src">]>]> {
  let summary = "Read a buffer into registers";
  let description = "The result may have any layout. `token` names the wait that the data needed.";
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem>
    %x = ttg.local_load %buffer
        : !ttg.memdesc<64x32xf16, #shared, #smem> -> tensor<64x32xf16, #blocked>
  }];
  let arguments = (ins TTG_MemDescType:$src, Optional<TTG_AsyncTokenType>:$token);
  let results = (outs TT_Tensor:$result);
  let assemblyFormat = [{
    $src (`token` $token^)? attr-dict `:` qualified(type($src)) `->` type($result)
  }];
}

def TTG_LocalStoreOp : TTG_Op<"local_store", [Effects<[Writes<SharedMemory, "dst">]>]> {
  let summary = "Write a tensor to a buffer";
  let description = "The buffer is mutable and has the tensor's shape.";
  let example = [{
    // given %x: tensor<64x32xf16, #blocked>, %buffer: !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.local_store %x, %buffer
        : tensor<64x32xf16, #blocked> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
  }];
  let arguments = (ins TT_Tensor:$src, TTG_MemDescType:$dst);
  let assemblyFormat = "$src `,` $dst attr-dict `:` type($src) `->` qualified(type($dst))";
}

//===--- Views ---===//

class TTG_ViewOp<string mnemonic, string operands = ""> : TTG_Op<mnemonic, [Pure]> {
  let results = (outs TTG_MemDescType:$result);
  let assemblyFormat =
      "$src " # operands # " attr-dict `:` qualified(type($src)) `->` qualified(type($result))";
}

def TTG_MemDescIndexOp : TTG_ViewOp<"memdesc_index", "`[` $index `]`"> {
  let summary = "View one stage of a buffer";
  let description = "Fixes the first coordinate, and drops that dimension.";
  let example = [{
    // given %stages: !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>, %i: i32
    %stage = ttg.memdesc_index %stages[%i] : !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
        -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
  }];
  let arguments = (ins TTG_MemDescType:$src, I32:$index);
}

def TTG_MemDescSubsliceOp : TTG_ViewOp<"memdesc_subslice", "`[` custom<Offsets>($offsets) `]`"> {
  let summary = "View a tile of a buffer";
  let description = "The tile starts at `offsets`, each a multiple of the tile's extent.";
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem>
    %right = ttg.memdesc_subslice %buffer[0, 16] : !ttg.memdesc<64x32xf16, #shared, #smem>
        -> !ttg.memdesc<64x16xf16, #shared, #smem, 64x32>
  }];
  let arguments = (ins TTG_MemDescType:$src, DenseI32ArrayAttr:$offsets);
}

def TTG_MemDescTransOp : TTG_ViewOp<"memdesc_trans"> {
  let summary = "View a buffer with its dimensions permuted";
  let description = [{
    Dimension `i` of the result is dimension `order[i]` of `src`. No data moves, so the result's
    layout is the same permutation of the source's.
  }];
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem>
    %t = ttg.memdesc_trans %buffer {order = array<i32: 1, 0>}
        : !ttg.memdesc<64x32xf16, #shared, #smem> -> !ttg.memdesc<32x64xf16, #shared_t, #smem>
  }];
  let arguments = (ins TTG_MemDescType:$src, DenseI32ArrayAttr:$order);
}

def TTG_MemDescReshapeOp : TTG_ViewOp<"memdesc_reshape"> {
  let summary = "View a buffer with another shape";
  let description = [{
    Keeps the row-major order. No data moves, so both layouts must put each element in one place.
  }];
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem>
    %wide = ttg.memdesc_reshape %buffer
        : !ttg.memdesc<64x32xf16, #shared, #smem> -> !ttg.memdesc<32x64xf16, #shared, #smem>
  }];
  let arguments = (ins TTG_MemDescType:$src);
}

def TTG_MemDescReinterpretOp : TTG_ViewOp<"memdesc_reinterpret"> {
  let summary = "View a buffer's bytes as any other buffer";
  let description = "The result starts at the same address.";
  let example = [{
    // given %buffer: !ttg.memdesc<64x32xf16, #shared, #smem>
    %words = ttg.memdesc_reinterpret %buffer
        : !ttg.memdesc<64x32xf16, #shared, #smem> -> !ttg.memdesc<32x32xi32, #shared, #smem>
  }];
  let arguments = (ins TTG_MemDescType:$src);
}

//===--- Asynchronous copies ---===//

def TTG_AsyncCopyGlobalToLocalOp : TTG_Op<"async_copy_global_to_local", [
    Effects<[Reads<GlobalMemory, "src", Copies, "mask">, Writes<SharedMemory, "result", Copies>]>,
    AttrSizedOperandSegments, MaskOf<"src">,
    OptionalDerivedType<"other has the type that src points to", "src", "other", "loaded_type">]> {
  let summary = "Start a copy from global to shared memory";
  let description = [{
    Writes to the buffer `result` what `tt.load` would give. The data is there only after
    `ttg.async_wait` has covered the copy's group. `contiguity` promises that runs of that many
    elements are adjacent, aligned and under one mask value.
  }];
  let example = [{
    // given %p: tensor<64x32x!tt.ptr<f16>, #blocked>, %buffer: !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    %copy = ttg.async_copy_global_to_local %p, %buffer
        : tensor<64x32x!tt.ptr<f16>, #blocked> -> <64x32xf16, #shared, #smem, mutable>
    %group = ttg.async_commit_group tokens %copy
    %done = ttg.async_wait %group {num = 0 : i32}
  }];
  let arguments = (ins TT_PtrLike:$src, TTG_MemDescType:$result,
                       Optional<TT_BoolLike>:$mask, Optional<TT_Data>:$other, TT_Cache:$cache,
                       TT_Evict:$evict, DefaultValuedAttr<BoolAttr, "false">:$isVolatile,
                       DefaultValuedAttr<I32Attr, "1">:$contiguity);
  let results = (outs TTG_AsyncTokenType:$token);
  let assemblyFormat = WithCacheHints<
      "$src `,` $result (`mask` $mask^)? (`other` $other^)?", "type($src) `->` type($result)">.format;
}

def TTG_PrefetchOp : TTG_Op<"prefetch", [Effects<[StaysInPlace]>, MaskOf<"ptr">]> {
  let summary = "Bring global memory to the L2 cache";
  let description = [{
    A hint, which changes no result. Of each `run` neighbours along `dim`, only the first is asked
    for.
  }];
  let example = [{
    // given %p: tensor<64x32x!tt.ptr<f16>, #blocked>
    ttg.prefetch %p {dim = 1 : i32, run = 32 : i32} : tensor<64x32x!tt.ptr<f16>, #blocked>
  }];
  let arguments = (ins TT_PtrLike:$ptr, Optional<TT_BoolLike>:$mask, I32Attr:$dim, I32Attr:$run);
  let assemblyFormat = "$ptr (`,` $mask^)? attr-dict `:` type($ptr)";
}

class TTG_GroupOp<string mnemonic, Effect effect> : TTG_Op<mnemonic, [Effects<[effect]>]> {
  let example = TTG_AsyncCopyGlobalToLocalOp.example;
}

def TTG_AsyncCommitGroupOp : TTG_GroupOp<"async_commit_group", Commits<Copies>> {
  let summary = "Close a group of copies";
  let description = "The group holds every copy started since the last commit, and may be empty.";
  let arguments = (ins Variadic<TTG_AsyncTokenType>:$inputTokens);
  let results = (outs TTG_AsyncTokenType:$asyncToken);
  let assemblyFormat = "(`tokens` $inputTokens^)? attr-dict";
}

def TTG_AsyncWaitOp : TTG_GroupOp<"async_wait", WaitsFor<Copies, "num">> {
  let summary = "Wait for groups of copies";
  let description = "Returns when all but the newest `num` groups are complete.";
  let arguments = (ins Variadic<TTG_AsyncTokenType>:$asyncToken, I32Attr:$num);
  let results = (outs TTG_AsyncTokenType:$retToken);
  let assemblyFormat = "($asyncToken^)? attr-dict";
}
