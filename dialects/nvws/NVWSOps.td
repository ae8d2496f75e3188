// The nvws dialect, which holds the steps inside Triton's warp specialization.

include "dialects/ttg/TTGDialect.td"

def NVWS_Dialect : Dialect {
  let name = "nvws";
  let cppNamespace = "::mlir::nvws";
  let summary = "the steps of Triton's warp specialization";
  let description = [{
    Triton divides a loop among warps in several passes, and these ops stand in the IR between them.
    They are here so that those passes can be judged: no pass of ours takes them. The examples also
    use these aliases:

    ```mlir
    #slotted = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
    #picks = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
    !slots = !ttg.memdesc<3x64x64xf16, #slotted, #ttg.shared_memory, mutable>
    !slot = !ttg.memdesc<64x64xf16, #slotted, #ttg.shared_memory, mutable>
    !aref = !nvws.aref<[!slots]>
    ```
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class NVWS_Op<string mnemonic, list<Trait> traits> : DocumentedOp<NVWS_Dialect, mnemonic, traits>;

//===--- Arefs ---===//

def NVWS_ArefType : TypeDef<NVWS_Dialect, "Aref"> {
  let mnemonic = "aref";
  let summary = "aref";
  let description = [{
    `!nvws.aref<[!slots]>` is a ring over buffers whose first dimension counts its slots. A producer
    enters and leaves each slot in turn, and then every consumer does. What a slot holds stays there.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$buffers);
  let assemblyFormat = "`<` `[` $buffers `]` `>`";
}

def NVWS_AsyncOp : AttrDef<NVWS_Dialect, "AsyncOp"> {
  let mnemonic = "async_op";
  let summary = "The work that may still be using a slot when it is left";
  let description = [{
    One of `none`, `tma_load`, `tc5mma`, `tmem_copy`, `cp_async` and `wgmma`.

    ```mlir
    #nvws.async_op<tc5mma>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$unit);
  let assemblyFormat = "`<` custom<Unit>($unit) `>`";
}

class NVWS_ArefOp<string mnemonic, list<Effect> effects, list<Trait> traits = []>
    : NVWS_Op<"aref." # mnemonic, !listconcat(traits, [Effects<effects>])> {
  let example = [{
    // given %slots: !slots, %desc: !tt.tensordesc<tensor<64x64xf16, #slotted>>, %i: i32
    %ring = nvws.aref.create %slots : !aref
    %empty, %put = nvws.aref.put.enter %ring : !aref -> !slot, !ttg.async.token
    nvws.descriptor_load %desc[%i, %i] 8192 %empty : !tt.tensordesc<tensor<64x64xf16, #slotted>>, i32, i32, !slot
    nvws.aref.put.exit %ring, %put [#nvws.async_op<tma_load>] : !aref, !ttg.async.token
    %full, %got = nvws.aref.get.enter %ring : !aref -> !slot, !ttg.async.token
    %same = nvws.aref.buffer %ring, %got : !aref, !ttg.async.token -> !slot
    nvws.aref.get.exit %ring, %got [#nvws.async_op<none>] : !aref, !ttg.async.token
  }];
}

def NVWS_ArefCreateOp : NVWS_ArefOp<"create", [StaysInPlace], [
    RangedTypesMatchWith<"the aref lists the buffers' types", "result", "buffers",
                         "::llvm::cast<ArefType>($_self).getBuffers()">]> {
  let summary = "Make a ring of buffers";
  let description = "The buffers have the same number of slots, and are reached only through the aref.";
  let arguments = (ins Variadic<TTG_MemDescType>:$buffers);
  let results = (outs NVWS_ArefType:$result);
  let assemblyFormat = "$buffers attr-dict `:` type($result)";
}

class NVWS_EnterOp<string side>
    : NVWS_ArefOp<side # ".enter", [Barrier<SharedMemory>], [AttrSizedOperandSegments]> {
  let description = [{
    Gives a view of the slot in each buffer, and a token that names the slot. `stage` and `phase` are
    its number, and the parity of the barrier that will guard it.
  }];
  let arguments = (ins NVWS_ArefType:$aref, Optional<I32>:$stage, Optional<I32>:$phase);
  let results = (outs Variadic<TTG_MemDescType>:$views, TTG_AsyncTokenType:$token);
  let assemblyFormat = "$aref (`[` $stage^ `,` $phase `]`)? attr-dict `:` type($aref) `->` type(results)";
}

class NVWS_ExitOp<string side> : NVWS_ArefOp<side # ".exit", [Barrier<SharedMemory>]> {
  let description = "The other side gets the slot once the work that `async_ops` lists is complete.";
  let arguments = (ins NVWS_ArefType:$aref, TTG_AsyncTokenType:$token, Optional<I32>:$stage,
                       TypedArrayAttrBase<NVWS_AsyncOp, "list of #nvws.async_op">:$async_ops);
  let assemblyFormat = [{
    $aref (`[` $stage^ `]`)? `,` $token $async_ops attr-dict `:` type($aref) `,` type($token)
  }];
}

def NVWS_ArefPutEnterOp : NVWS_EnterOp<"put"> { let summary = "Wait for an aref's next free slot"; }
def NVWS_ArefPutExitOp : NVWS_ExitOp<"put"> { let summary = "Hand a slot to an aref's consumers"; }
def NVWS_ArefGetEnterOp : NVWS_EnterOp<"get"> { let summary = "Wait for an aref's next full slot"; }
def NVWS_ArefGetExitOp : NVWS_ExitOp<"get"> { let summary = "Give a slot back to an aref's producer"; }

def NVWS_ArefBufferOp : NVWS_ArefOp<"buffer", [StaysInPlace]> {
  let summary = "View the slot of an aref that a token names";
  let description = "Gives the same views as the op that made the token, which a loop may have carried.";
  let arguments = (ins NVWS_ArefType:$aref, TTG_AsyncTokenType:$token, Optional<I32>:$stage);
  let results = (outs Variadic<TTG_MemDescType>:$views);
  let assemblyFormat = [{
    $aref (`[` $stage^ `]`)? `,` $token attr-dict `:` type($aref) `,` type($token) `->` type($views)
  }];
}

//===--- Loads into a slot ---===//

class NVWS_LoadOp<string mnemonic>
    : NVWS_Op<mnemonic, [Effects<[Reads<GlobalMemory, "desc">, Writes<SharedMemory, "result">]>]> {
  let description = "Writes to `result` what `tt." # mnemonic # "` would give, which is `txCount` bytes.";
}

def NVWS_DescriptorLoadOp : NVWS_LoadOp<"descriptor_load"> {
  let summary = "Load a descriptor's block into shared memory";
  let example = NVWS_ArefCreateOp.example;
  let arguments = (ins TT_TensorDescType:$desc, Variadic<I32>:$indices, I32Attr:$txCount,
                       TTG_MemDescType:$result, TT_Cache:$cache, TT_Evict:$evict);
  let assemblyFormat = WithCacheHints<"$desc `[` $indices `]` $txCount $result", "type(operands)">.format;
}

def NVWS_DescriptorGatherOp : NVWS_LoadOp<"descriptor_gather"> {
  let summary = "Load chosen rows into shared memory";
  let example = [{
    // given %desc: !tt.tensordesc<tensor<1x64xf16, #slotted>>, %rows: tensor<64xi32, #picks>, %j: i32, %slot: !slot
    nvws.descriptor_gather %desc[%rows, %j] 8192 %slot
        : !tt.tensordesc<tensor<1x64xf16, #slotted>>, tensor<64xi32, #picks>, i32, !slot
  }];
  let arguments = (ins TT_TensorDescType:$desc, TT_IntTensor:$x_offsets, I32:$y_offset,
                       I32Attr:$txCount, TTG_MemDescType:$result);
  let assemblyFormat = [{
    $desc `[` $x_offsets `,` $y_offset `]` $txCount $result attr-dict `:` type(operands)
  }];
}

//===--- Partitions ---===//

def NVWS_WarpGroupOp : NVWS_Op<"warp_group", [RecursiveMemoryEffects]> {
  let summary = "Run several regions at once";
  let description = [{
    Becomes a `ttg.warp_specialize`. Unlike those of that op, its partitions see the values around
    them and keep the module's layouts. The first gives the results.
  }];
  let example = [{
    // given %p: !tt.ptr<i32>, %x: i32
    %y = nvws.warp_group
    partition0 num_warps(4) {
      nvws.warp_group.yield %x : i32
    }
    partition1 num_warps(4) {
      tt.store %p, %x : !tt.ptr<i32>
      nvws.warp_group.return
    }
  }];
  let arguments = (ins DenseI32ArrayAttr:$numWarps);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region VariadicRegion<MinSizedRegion<1>>:$partitions);
  let hasCustomAssemblyFormat = 1;
}

class NVWS_EndOp<string mnemonic>
    : NVWS_Op<"warp_group." # mnemonic, [Pure, Terminator, HasParent<"WarpGroupOp">]> {
  let example = NVWS_WarpGroupOp.example;
}

def NVWS_WarpGroupYieldOp : NVWS_EndOp<"yield"> {
  let summary = "End the first partition of `nvws.warp_group`";
  let description = "Gives the op's results.";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^)? attr-dict (`:` type($values)^)?";
}

def NVWS_WarpGroupReturnOp : NVWS_EndOp<"return"> {
  let summary = "End a partition of `nvws.warp_group`";
  let description = "The partition has no results.";
  let assemblyFormat = "attr-dict";
}

//===--- Channels ---===//

def NVWS_TokenType : TypeDef<NVWS_Dialect, "Token"> {
  let mnemonic = "token";
  let summary = "guard of a slot";
  let description = "`tensor<3x!nvws.token>` is a channel: the guards of three slots, without their buffers.";
}

class NVWS_ChannelOp<string mnemonic, Effect effect = Barrier<SharedMemory>>
    : NVWS_Op<mnemonic, [Effects<[effect]>]> {
  let example = [{
    // given %i: i32, %phase: i1
    %channel = nvws.create_token {loadType = 2 : i32, numBuffers = 3 : i32} : tensor<3x!nvws.token>
    nvws.producer_acquire %channel, %i, %phase : tensor<3x!nvws.token>, i32, i1
    nvws.producer_commit %channel, %i : tensor<3x!nvws.token>, i32
    nvws.consumer_wait %channel, %i, %phase : tensor<3x!nvws.token>, i32, i1
    nvws.consumer_release %channel, %i : tensor<3x!nvws.token>, i32
  }];
}

defvar Channel = RankedTensorOf<[NVWS_TokenType], [], "channel">;

def NVWS_CreateTokenOp : NVWS_ChannelOp<"create_token", StaysInPlace> {
  let summary = "Make a channel";
  let description = [{
    Triton's pass for Hopper uses channels within itself, so no stage of a log has one, and `ref` does
    not run them. `loadType` numbers the kind of op that fills the slots.
  }];
  let arguments = (ins I32Attr:$numBuffers, I32Attr:$loadType);
  let results = (outs Channel:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

class NVWS_TakeOp<string mnemonic> : NVWS_ChannelOp<mnemonic> {
  let description = "Returns when the phase of parity `phase` is over for slot `index`.";
  let arguments = (ins Channel:$channel, I32:$index, I1:$phase);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

class NVWS_GiveOp<string mnemonic> : NVWS_ChannelOp<mnemonic> {
  let description = "Ends the phase that the other side waits for in slot `index`.";
  let arguments = (ins Channel:$channel, I32:$index);
  let assemblyFormat = "operands attr-dict `:` type(operands)";
}

def NVWS_ProducerAcquireOp : NVWS_TakeOp<"producer_acquire"> { let summary = "Wait until a slot is free"; }
def NVWS_ProducerCommitOp : NVWS_GiveOp<"producer_commit"> { let summary = "Say that a slot is full"; }
def NVWS_ConsumerWaitOp : NVWS_TakeOp<"consumer_wait"> { let summary = "Wait until a slot is full"; }
def NVWS_ConsumerReleaseOp : NVWS_GiveOp<"consumer_release"> { let summary = "Say that a slot is free"; }
