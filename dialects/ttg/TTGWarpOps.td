// Warp specialization, and the ops with which Triton's pipeliner marks a loop's stages.

include "dialects/ttg/TTGDialect.td"

def TTG_WarpSpecializeOp : TTG_Op<"warp_specialize", [RecursiveMemoryEffects]> {
  let summary = "Run several regions at once, each on its own warps";
  let description = [{
    The default region runs on the warps that reach the op, and gives its results. Each partition
    runs on `num_warps` further warps, for which its layouts are made, and sees only the op's
    operands. The op ends when all regions have.
  }];
  let example = [{
    // given %p: !tt.ptr<i32>, %x: i32
    %y = ttg.warp_specialize(%p, %x)
    default {
      ttg.warp_yield %x : i32
    }
    partition0(%target: !tt.ptr<i32>, %value: i32) num_warps(1) {
      tt.store %target, %value : !tt.ptr<i32>
      ttg.warp_return
    } : (!tt.ptr<i32>, i32) -> i32
  }];
  let arguments = (ins Variadic<AnyType>:$explicitCaptures, DenseI32ArrayAttr:$partitionNumWarps,
                       OptionalAttr<DenseI32ArrayAttr>:$warpGroupStartIds,
                       OptionalAttr<DenseI32ArrayAttr>:$requestedRegisters,
                       OptionalAttr<DenseI32ArrayAttr>:$actualRegisters);
  let results = (outs Variadic<AnyType>:$defaultPassthrough);
  let regions = (region MinSizedRegion<1>:$defaultRegion, SizedRegion<1>:$partitionOpHolder);
  let hasCustomAssemblyFormat = 1;
}

def TTG_WarpSpecializePartitionsOp : TTG_Op<"warp_specialize.partitions", [
    IsolatedFromAbove, RecursiveMemoryEffects, Terminator, HasParent<"WarpSpecializeOp">]> {
  let summary = "Hold the partitions of `ttg.warp_specialize`";
  let description = "It cuts them off from the values around it, and shows only in the generic form.";
  let example = [{
    // given nothing
    "ttg.warp_specialize"() <{partitionNumWarps = array<i32: 2>}> ({
      ttg.warp_yield
    }, {
      "ttg.warp_specialize.partitions"() ({
        ttg.warp_return
      }) : () -> ()
    }) : () -> ()
  }];
  let regions = (region VariadicRegion<MinSizedRegion<1>>:$partitionRegions);
}

def TTG_WarpYieldOp : TTG_Op<"warp_yield", [Pure, Terminator, HasParent<"WarpSpecializeOp">]> {
  let summary = "End the default region of `ttg.warp_specialize`";
  let description = "Gives the op's results.";
  let example = TTG_WarpSpecializeOp.example;
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^)? attr-dict (`:` type($values)^)?";
}

def TTG_WarpReturnOp
    : TTG_Op<"warp_return", [Pure, Terminator, HasParent<"WarpSpecializePartitionsOp">]> {
  let summary = "End a partition of `ttg.warp_specialize`";
  let description = "A partition has no results.";
  let example = TTG_WarpSpecializeOp.example;
  let assemblyFormat = "attr-dict";
}

def TTG_PredicateStageOp : TTG_Op<"predicate_stage", [Pure, AllTypesMatch<["iv", "ub", "step"]>]> {
  let summary = "Whether a stage of a pipelined loop has work in this iteration";
  let description = "True if `iv < ub - (maxStage - stage) * step`.";
  let example = [{
    // given %i: i32, %end: i32, %step: i32
    %live = ttg.predicate_stage %i, %end, %step maxStage 2 stage 0 : i32 -> i1
  }];
  let arguments = (ins AnySignlessIntegerOrIndex:$iv, AnySignlessIntegerOrIndex:$ub,
                       AnySignlessIntegerOrIndex:$step, I32Attr:$maxStage, I32Attr:$stage);
  let results = (outs I1:$result);
  let assemblyFormat = [{
    $iv `,` $ub `,` $step `maxStage` $maxStage `stage` $stage attr-dict `:` type($iv) `->` type($result)
  }];
}

def TTG_MaskOp : TTG_Op<"mask", [SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Ops that have an effect only where a condition holds";
  let description = "Where `pred` is false the results are undefined.";
  let example = [{
    // given %p: !tt.ptr<i32>, %live: i1
    %x = "ttg.mask"(%live) ({
      %loaded = tt.load %p : !tt.ptr<i32>
      ttg.mask.return %loaded : i32
    }) : (i1) -> i32
  }];
  let arguments = (ins I1:$pred);
  let results = (outs Variadic<AnyType>:$result);
  let regions = (region SizedRegion<1>:$region);
}

def TTG_MaskReturnOp : TTG_Op<"mask.return", [Pure, Terminator, HasParent<"MaskOp">]> {
  let summary = "End the region of `ttg.mask`";
  let description = "Gives the op's results.";
  let example = TTG_MaskOp.example;
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "($result^)? attr-dict (`:` type($result)^)?";
}
