// The ops of Hopper's asynchronous units: warp-group matrix products, barriers in shared memory, the
// tensor memory accelerator (TMA), and clusters.

include "dialects/ttng/TTNGDialect.td"
include "dialects/ttng/TTNGTensorMemoryOps.td"

def TTNG_FenceAsyncSharedOp : TTNG_EffectOp<"fence_async_shared", [
    Fences<SharedMemory>, Fences<GlobalMemory, "spans_global_memory">]> {
  let summary = "Order threads' accesses to shared memory before the asynchronous proxy's";
  let description = [{
    Goes between an ordinary write and a `wgmma` or TMA op that reads it. With `bCluster` it covers
    the shared memory of the whole cluster. With `global` it also covers global memory, in both
    directions.
  }];
  let example = [{
    // given nothing
    ttng.fence_async_shared {bCluster = false}
  }];
  let arguments = (ins BoolAttr:$bCluster);
  let assemblyFormat = "attr-dict";
}

//===--- Warp-group products ---===//

def TTNG_Factor : AnyTypeOf<[TT_Tensor, TTG_MemDescType], "tensor or buffer">;

def TTNG_WarpGroupDotOp : TTNG_EffectOp<"warp_group_dot", [
    Reads<SharedMemory, "a", Multiplies>, Reads<SharedMemory, "b", Multiplies>, Commits<Multiplies>,
    WaitsFor<Multiplies, onlyWhen="is_synchronous">], [AllTypesMatch<["c", "d"]>]> {
  let summary = "Multiply matrices with `wgmma`";
  let description = [{
    Computes `a * b + c`, or `a * b` where `useC` is false. `a` may be in registers. With `isAsync`
    the op only starts the product: until `ttng.warp_group_dot_wait` has covered it, its buffers
    must not be written, and its result may only be the `c` of another such op.
  }];
  let example = [{
    // given %a: !tile, %b: !tile, %c: tensor<64x64xf32, #wgmma>
    %started = ttng.warp_group_dot %a, %b, %c {isAsync = true}
        : !tile * !tile -> tensor<64x64xf32, #wgmma>
    %d = ttng.warp_group_dot_wait %started {pendings = 0 : i32} : tensor<64x64xf32, #wgmma>
  }];
  let arguments = (ins TTNG_Factor:$a, TTNG_Factor:$b, TT_Tensor:$c, Optional<I1>:$useC,
                       DefaultValuedAttr<TT_InputPrecision, "::mlir::tt::InputPrecision::IEEE_">:$inputPrecision,
                       DefaultValuedAttr<I32Attr, "0">:$maxNumImpreciseAcc,
                       DefaultValuedAttr<BoolAttr, "false">:$isAsync);
  let results = (outs TT_Tensor:$d);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` $useC^)? attr-dict `:` type($a) `*` type($b) `->` type($d)
  }];
}

def TTNG_WarpGroupDotWaitOp : TTNG_EffectOp<"warp_group_dot_wait", [WaitsFor<Multiplies, "pendings">], [
    RangedTypesMatchWith<"outputs have the types of inputs", "inputs", "outputs", "$_self">]> {
  let summary = "Wait for asynchronous products";
  let description = [{
    Returns when all but the newest `pendings` products are complete. It passes its operands on
    unchanged, which ties the users of results, and the lives of buffers, to the wait.
  }];
  let example = TTNG_WarpGroupDotOp.example;
  let arguments = (ins Variadic<TTNG_Factor>:$inputs, I32Attr:$pendings);
  let results = (outs Variadic<TTNG_Factor>:$outputs);
  let assemblyFormat = "$inputs attr-dict `:` type($inputs)";
}

//===--- Barriers in shared memory ---===//

class TTNG_BarrierOp<string mnemonic, list<Effect> effects, string operands = "">
    : TTNG_EffectOp<mnemonic, effects> {
  let assemblyFormat = "$alloc " # operands # " attr-dict `:` qualified(type($alloc))";
}

def TTNG_InitBarrierOp
    : TTNG_BarrierOp<"init_barrier", [Writes<SharedMemory, "alloc", ByLeader>], "`,` $count"> {
  let summary = "Make a barrier of eight bytes of shared memory";
  let description = [{
    A phase of the barrier ends when `count` arrivals, and all bytes that it expects, have come. The
    first phase has parity 0.
  }];
  let example = [{
    // given %barrier: !barrier
    ttng.init_barrier %barrier, 1 : !barrier
    ttng.inval_barrier %barrier : !barrier
  }];
  let arguments = (ins TTG_MemDescType:$alloc, I32Attr:$count);
}

def TTNG_InvalBarrierOp : TTNG_BarrierOp<"inval_barrier", [
    Writes<SharedMemory, "alloc", ByLeader>, Frees<SharedMemory, "alloc">]> {
  let summary = "End a barrier's life";
  let description = "Its memory may then hold other data.";
  let example = TTNG_InitBarrierOp.example;
  let arguments = (ins TTG_MemDescType:$alloc);
}

def TTNG_BarrierExpectOp : TTNG_EffectOp<"barrier_expect", [
    Signals<"alloc", "expects_and_arrives">, Reads<SharedMemory, "alloc", when="only_expects">,
    StaysInPlace]> {
  let summary = "Arrive at a barrier, and announce bytes to it";
  let description = [{
    If `pred` holds, arrives once and makes the phase wait for `size` more bytes. With the attribute
    `no_arrival` it only does the second.
  }];
  let example = [{
    // given %desc: !desc, %i: i32, %tile: !tile, %barrier: !barrier, %phase: i32, %go: i1
    ttng.barrier_expect %barrier, 8192, %go : !barrier
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %tile, %barrier, %go : !desc, !barrier -> !tile
    ttng.wait_barrier %barrier, %phase, %go deps %tile : !barrier, !tile
  }];
  let arguments = (ins TTG_MemDescType:$alloc, I32Attr:$size, I1:$pred);
  let assemblyFormat = "$alloc `,` $size attr-dict `,` $pred `:` qualified(type($alloc))";
}

def TTNG_WaitBarrierOp : TTNG_EffectOp<"wait_barrier", [
    WaitsFor<BulkLoads, on="alloc">, Reads<SharedMemory, "alloc">], [AttrSizedOperandSegments]> {
  let summary = "Wait for a barrier's phase to end";
  let description = [{
    Unless `pred` is false, returns when the phase of parity `phase` is over. `deps` keeps buffers
    alive until then.
  }];
  let example = TTNG_BarrierExpectOp.example;
  let arguments = (ins TTG_MemDescType:$alloc, I32:$phase, Optional<I1>:$pred,
                       Variadic<TTG_MemDescType>:$deps);
  let assemblyFormat = [{
    $alloc `,` $phase (`,` $pred^)? (`deps` $deps^)? attr-dict `:` qualified(type($alloc))
    (`,` type($deps)^)?
  }];
}

def TTNG_ArriveBarrierOp : TTNG_BarrierOp<"arrive_barrier", [
    Conditional<"MEETS", SharedMemory, "arrives_as_one">, Signals<"alloc", "arrives_as_one">,
    Reads<SharedMemory, "alloc", when="arrives_by_warps">, StaysInPlace], "`,` $count (`,` $pred^)?"> {
  let summary = "Arrive at a barrier";
  let description = [{
    Unless `pred` is false, the program as a whole arrives `count` times. With the attribute
    `by_warps`, each warp does so for itself, and waits for no other.
  }];
  let example = [{
    // given %barrier: !barrier
    ttng.arrive_barrier %barrier, 1 : !barrier
  }];
  let arguments = (ins TTG_MemDescType:$alloc, I32Attr:$count, Optional<I1>:$pred);
}

def TTNG_AsyncCopyMbarrierArriveOp : TTNG_EffectOp<"async_copy_mbarrier_arrive", [
    Reads<SharedMemory, "barrier">, StaysInPlace]> {
  let summary = "Arrive at a barrier when the copies started so far are complete";
  let description = [{
    Each thread arrives for its own `ttg.async_copy_global_to_local`. Unless `noIncrement` is set,
    it first raises the number of arrivals that the phase needs.
  }];
  let example = [{
    // given %barrier: !barrier
    ttng.async_copy_mbarrier_arrive %barrier {noIncrement} : !barrier
  }];
  let arguments = (ins TTG_MemDescType:$barrier, UnitAttr:$noIncrement);
  let assemblyFormat = "$barrier attr-dict `:` qualified(type($barrier))";
}

//===--- The tensor memory accelerator ---===//

class TTNG_TMALoadOp<string mnemonic> : TTNG_EffectOp<mnemonic, [
    Reads<GlobalMemory, "desc", BulkLoads>, Writes<SharedMemory, "result", BulkLoads>,
    Signals<"barrier">]>;
class TTNG_TMAStoreOp<string mnemonic, Effect access = Writes<GlobalMemory, "desc", BulkStores>>
    : TTNG_EffectOp<mnemonic, [Reads<SharedMemory, "src", BulkStores>, access, Commits<BulkStores>]>;

def TTNG_AsyncTMACopyGlobalToLocalOp : TTNG_TMALoadOp<"async_tma_copy_global_to_local"> {
  let summary = "Start a copy of a descriptor's block to shared memory";
  let description = [{
    If `pred` holds, writes to the buffer `result` what `tt.descriptor_load` would give, and counts
    the bytes on `barrier` as they come.
  }];
  let example = TTNG_BarrierExpectOp.example;
  let arguments = (ins TT_TensorDescType:$desc, Variadic<I32>:$coord, TTG_MemDescType:$barrier,
                       TTG_MemDescType:$result, I1:$pred, TT_Cache:$cache, TT_Evict:$evict,
                       DefaultValuedAttr<BoolAttr, "false">:$isVolatile);
  let assemblyFormat = WithCacheHints<
      "$desc `[` $coord `]` $result `,` $barrier `,` $pred",
      "qualified(type($desc)) `,` qualified(type($barrier)) `->` qualified(type($result))">.format;
}

def TTNG_AsyncTMACopyLocalToGlobalOp : TTNG_TMAStoreOp<"async_tma_copy_local_to_global"> {
  let summary = "Start a copy from shared memory to a descriptor's block";
  let description = [{
    Writes what `tt.descriptor_store` would. The buffer is in use until `ttng.async_tma_store_wait`
    has covered the copy. In any bulk copy, a buffer may hold only the first of the boxes that TMA
    cuts the block into.
  }];
  let example = [{
    // given %desc: !desc, %i: i32, %tile: !tile
    ttng.async_tma_copy_local_to_global %desc[%i, %i] %tile : !desc, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
  }];
  let arguments = (ins TT_TensorDescType:$desc, Variadic<I32>:$coord, TTG_MemDescType:$src);
  let assemblyFormat = [{
    $desc `[` $coord `]` $src attr-dict `:` qualified(type($desc)) `,` qualified(type($src))
  }];
}

def TTNG_AsyncTMAReduceOp
    : TTNG_TMAStoreOp<"async_tma_reduce", Updates<GlobalMemory, "desc", BulkStores>> {
  let summary = "Start an atomic update of a descriptor's block from shared memory";
  let description = "Does what `tt.descriptor_reduce` would, and is waited for as a store is.";
  let example = [{
    // given %desc: !desc, %i: i32, %tile: !tile
    ttng.async_tma_reduce add, %desc[%i, %i] %tile : !desc, !tile
  }];
  let arguments = (ins TT_DescriptorReduce:$kind, TT_TensorDescType:$desc, Variadic<I32>:$coord,
                       TTG_MemDescType:$src);
  let assemblyFormat = [{
    $kind `,` $desc `[` $coord `]` $src attr-dict `:` qualified(type($desc)) `,` qualified(type($src))
  }];
}

def TTNG_AsyncTMAGatherOp : TTNG_TMALoadOp<"async_tma_gather"> {
  let summary = "Start a copy of chosen rows to shared memory";
  let description = "The asynchronous form of `tt.descriptor_gather`, which only Blackwell has.";
  let example = [{
    // given %desc: !row_desc, %rows: tensor<64xi32, #rows>, %j: i32, %tile: !tile, %barrier: !barrier, %go: i1
    ttng.async_tma_gather %desc[%rows, %j] %tile, %barrier, %go
        : !row_desc, tensor<64xi32, #rows>, i32, !barrier, !tile, i1
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_IntTensor:$x_offsets, I32:$y_offset,
                       TTG_MemDescType:$barrier, TTG_MemDescType:$result, I1:$pred);
  let assemblyFormat = [{
    $desc `[` $x_offsets `,` $y_offset `]` $result `,` $barrier `,` $pred attr-dict `:` type(operands)
  }];
}

def TTNG_AsyncTMAScatterOp : TTNG_TMAStoreOp<"async_tma_scatter"> {
  let summary = "Start a copy from shared memory to chosen rows";
  let description = "The asynchronous form of `tt.descriptor_scatter`, which only Blackwell has.";
  let example = [{
    // given %desc: !row_desc, %rows: tensor<64xi32, #rows>, %j: i32, %tile: !tile
    ttng.async_tma_scatter %desc[%rows, %j] %tile : !row_desc, tensor<64xi32, #rows>, i32, !tile
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_IntTensor:$x_offsets, I32:$y_offset,
                       TTG_MemDescType:$src);
  let assemblyFormat = "$desc `[` $x_offsets `,` $y_offset `]` $src attr-dict `:` type(operands)";
}

def TTNG_TMAStoreWaitOp : TTNG_EffectOp<"async_tma_store_wait", [WaitsFor<BulkStores, "pendings">]> {
  let summary = "Wait until stores have read their buffers";
  let description = "Covers all TMA stores and reductions but the newest `pendings`.";
  let example = TTNG_AsyncTMACopyLocalToGlobalOp.example;
  let arguments = (ins I32Attr:$pendings);
  let assemblyFormat = "attr-dict";
}

def TTNG_TensormapCreateOp : TTNG_EffectOp<"tensormap_create", [
    Writes<GlobalMemory, "desc_ptr", ByLeader>], [AttrSizedOperandSegments]> {
  let summary = "Write a TMA descriptor to global memory";
  let description = [{
    Fills the 128 bytes at `desc_ptr`. The lists start with the fastest dimension. `global_stride`
    counts bytes and leaves that dimension out. The attributes are the numbers that PTX's
    `tensormap.replace` takes.
  }];
  let example = [{
    // given %base: !tt.ptr<f16>, %box: i32, %size: i32, %bytes: i64, %one: i32
    %map = ttg.global_scratch_alloc {alignment = 128 : i32, nbytes = 128 : i32} : !tt.ptr<i8>
    ttng.tensormap_create %map, %base, [%box, %box], [%size, %size], [%bytes], [%one, %one]
        {elem_type = 6 : i32, fill_mode = 0 : i32, interleave_layout = 0 : i32, swizzle_mode = 3 : i32}
        : (!tt.ptr<i8>, !tt.ptr<f16>, i32, i32, i32, i32, i64, i32, i32) -> ()
    ttng.tensormap_fenceproxy_acquire %map : !tt.ptr<i8>
    %desc = ttng.reinterpret_tensor_descriptor %map : !tt.ptr<i8> to !desc
  }];
  let arguments = (ins TT_PointerType:$desc_ptr, TT_PointerType:$global_address,
                       Variadic<I32>:$box_dim, Variadic<I32>:$global_dim, Variadic<I64>:$global_stride,
                       Variadic<I32>:$element_stride, I32Attr:$elem_type, I32Attr:$interleave_layout,
                       I32Attr:$swizzle_mode, I32Attr:$fill_mode);
  let assemblyFormat = [{
    $desc_ptr `,` $global_address `,` `[` $box_dim `]` `,` `[` $global_dim `]` `,`
    `[` $global_stride `]` `,` `[` $element_stride `]` attr-dict `:` functional-type(operands, results)
  }];
}

def TTNG_TensormapFenceproxyAcquireOp : TTNG_EffectOp<"tensormap_fenceproxy_acquire", [StaysInPlace]> {
  let summary = "Let the TMA see a descriptor that was just written";
  let description = "Goes between `ttng.tensormap_create` and the descriptor's first use.";
  let example = TTNG_TensormapCreateOp.example;
  let arguments = (ins TT_PointerType:$desc_ptr);
  let assemblyFormat = "$desc_ptr attr-dict `:` qualified(type($desc_ptr))";
}

def TTNG_ReinterpretTensorDescOp : TTNG_Op<"reinterpret_tensor_descriptor", [Pure]> {
  let summary = "Use the TMA descriptor at an address";
  let description = "The result's block and layout must be those that the descriptor was made for.";
  let example = TTNG_TensormapCreateOp.example;
  let arguments = (ins TT_PointerType:$rawDesc);
  let results = (outs TT_TensorDescType:$result);
  let assemblyFormat = [{
    $rawDesc attr-dict `:` qualified(type($rawDesc)) `to` qualified(type($result))
  }];
}

def TTNG_TensormapFieldsOp : TTNG_Op<"tensormap_fields", [Pure]> {
  let summary = "What a TMA descriptor from the host was made from";
  let description = [{
    Gives the operands of a `tt.make_tensor_descriptor` for the same tensor: the base, an `i32` for
    each extent and an `i64` for each stride. The last result is true if it pads with NaN.
  }];
  let example = [{
    // given %desc: !desc
    %f:6 = ttng.tensormap_fields %desc : !desc -> !tt.ptr<f16>, i32, i32, i64, i64, i1
  }];
  let arguments = (ins TT_TensorDescType:$desc);
  let results = (outs Variadic<AnyType>:$fields);
  let assemblyFormat = "$desc attr-dict `:` qualified(type($desc)) `->` type($fields)";
}

def TTNG_FindTileMapOp : TTNG_EffectOp<"find_tile_map", [StaysInPlace]> {
  let summary = "Get a TMA descriptor for every tile with this distance between its rows";
  let description = [{
    `pitch` counts elements. The result stands for a tensor map that the module keeps from launch to
    launch, or is 0 if there is none to be had. That is so unless the pitch is a positive multiple
    of 16 bytes below 2^40, and may be so for any. All threads get the same answer.
  }];
  let example = [{
    // given %corner: !tt.ptr<f16>, %pitch: i64
    %map = ttng.find_tile_map %pitch {descriptor = !desc} : i64
    %desc = ttng.tile_descriptor %map, %corner, %pitch : !tt.ptr<f16> -> !desc
  }];
  let arguments = (ins I64:$pitch, TypeAttr:$descriptor);
  let results = (outs I64:$map);
  let assemblyFormat = "$pitch attr-dict `:` type($map)";
}

def TTNG_TileDescriptorOp : TTNG_Op<"tile_descriptor", [Pure]> {
  let summary = "Describe the one block that starts at an address";
  let description = [{
    The tensor is as large as the block, and its rows lie `pitch` elements apart. `map` must have
    been found for that pitch and this type, and `corner` must be a multiple of 16 bytes.
  }];
  let example = TTNG_FindTileMapOp.example;
  let arguments = (ins I64:$map, TT_PointerType:$corner, I64:$pitch);
  let results = (outs TT_TensorDescType:$result);
  let assemblyFormat = [{
    $map `,` $corner `,` $pitch attr-dict `:` qualified(type($corner)) `->` qualified(type($result))
  }];
}

//===--- Clusters ---===//

def TTNG_ClusterArriveOp : TTNG_EffectOp<"cluster_arrive", [Opaque<>]> {
  let summary = "Arrive at the cluster's barrier";
  let description = "Unless `relaxed`, earlier writes become visible to whoever then waits.";
  let example = [{
    // given nothing
    ttng.cluster_arrive {relaxed = false}
    ttng.cluster_wait
  }];
  let arguments = (ins BoolAttr:$relaxed);
  let assemblyFormat = "attr-dict";
}

def TTNG_ClusterWaitOp : TTNG_EffectOp<"cluster_wait", [Opaque<>]> {
  let summary = "Wait at the cluster's barrier";
  let description = "Returns when every thread of the cluster has arrived.";
  let example = TTNG_ClusterArriveOp.example;
  let assemblyFormat = "attr-dict";
}
