// Blackwell's tensor memory, and the products that keep their sums there.

include "dialects/ttng/TTNGDialect.td"

// An op that has brackets after its buffer gives a token, and may take one: `%buffer[%earlier]`.
class Chained<string buffer> { string format = buffer # " `` custom<Chain>($after, type($token))"; }

defvar Token = Optional<TTG_AsyncTokenType>;

def TTNG_TmemAllocOp : TTNG_EffectOp<"tmem_alloc", [
    Allocates<TensorMemory>, Writes<TensorMemory, "result", when="has_operands">]> {
  let summary = "Make a buffer in tensor memory";
  let description = [{
    The buffer starts with the contents of `src`; without `src` it must be mutable. A token starts a
    chain through the buffer's accesses. The chain shows passes their order, and waits for nothing.
  }];
  let example = [{
    // given %x: tensor<128x64xf32, #lanes>, %go: i1
    %sums, %made = ttng.tmem_alloc : () -> (!sums, !ttg.async.token)
    %stored = ttng.tmem_store %x, %sums[%made], %go : tensor<128x64xf32, #lanes> -> !sums
    %y, %loaded = ttng.tmem_load %sums[%stored] : !sums -> tensor<128x64xf32, #lanes>
  }];
  let arguments = (ins Optional<TT_Tensor>:$src);
  let results = (outs TTG_MemDescType:$result, Token:$token);
  let assemblyFormat = "($src^)? attr-dict `:` functional-type(operands, results)";
}

def TTNG_TmemLoadOp : TTNG_EffectOp<"tmem_load", [Reads<TensorMemory, "src">]> {
  let summary = "Read a buffer in tensor memory into registers";
  let description = "Every product or copy that writes the buffer must be complete.";
  let example = TTNG_TmemAllocOp.example;
  let arguments = (ins TTG_MemDescType:$src, Token:$after);
  let results = (outs TT_Tensor:$result, Token:$token);
  let assemblyFormat = Chained<"$src">.format # " attr-dict `:` qualified(type($src)) `->` type($result)";
}

def TTNG_TmemStoreOp : TTNG_EffectOp<"tmem_store", [Writes<TensorMemory, "dst">]> {
  let summary = "Write a tensor to a buffer in tensor memory";
  let description = "Does nothing unless `pred` holds. No unfinished product may be using the buffer.";
  let example = TTNG_TmemAllocOp.example;
  let arguments = (ins TTG_MemDescType:$dst, Token:$after, TT_Tensor:$src, I1:$pred);
  let results = (outs Token:$token);
  let assemblyFormat =
      Chained<"$src `,` $dst">.format # " `,` $pred attr-dict `:` type($src) `->` qualified(type($dst))";
}

def TTNG_TmemSubsliceOp : TTNG_Op<"tmem_subslice", [Pure]> {
  let summary = "View some columns of a matrix in tensor memory";
  let description = "The view has every row, and starts at column `N`.";
  let example = [{
    // given %sums: !sums
    %right = ttng.tmem_subslice %sums {N = 32 : i32}
        : !sums -> !ttg.memdesc<128x32xf32, #tmem, #ttng.tensor_memory, mutable, 128x64>
  }];
  let arguments = (ins TTG_MemDescType:$src, I32Attr:$N);
  let results = (outs TTG_MemDescType:$result);
  let assemblyFormat = "$src attr-dict `:` qualified(type($src)) `->` qualified(type($result))";
}

def TTNG_TmemCopyOp : TTNG_EffectOp<"tmem_copy", [
    Reads<SharedMemory, "src", TensorCores>, Writes<TensorMemory, "dst", TensorCores>,
    Signals<"barrier", "has_mbarrier">]> {
  let summary = "Start a copy from shared memory to tensor memory";
  let description = [{
    The copy runs in order with the products, so a later one may read `dst` without a wait. Giving
    `barrier` does what a `ttng.tc_gen5_commit` after the op would.
  }];
  let example = [{
    // given %staged: !ttg.memdesc<128x4xi8, #bytes, #smem>, %scales: !scales
    ttng.tmem_copy %staged, %scales : !ttg.memdesc<128x4xi8, #bytes, #smem>, !scales
  }];
  let arguments = (ins TTG_MemDescType:$src, TTG_MemDescType:$dst, Optional<TTG_MemDescType>:$barrier);
  let assemblyFormat = "$src `,` $dst (`,` $barrier^)? attr-dict `:` qualified(type(operands))";
}

//===--- Products ---===//

// `scales` names the operands that the scaled form adds, and `formats` is its further syntax.
class TTNG_ProductOp<string mnemonic, list<string> scales = [], string formats = "">
    : TTNG_EffectOp<mnemonic,
        [Reads<ItsMemory, "a", TensorCores>, Reads<SharedMemory, "b", TensorCores>] #
        !foreach(scale, scales, Reads<ItsMemory, scale, TensorCores>) #
        [Updates<TensorMemory, "d", TensorCores>, Signals<"", "runs_on">,
         WaitsFor<TensorCores, onlyWhen="runs_to_end">], [AttrSizedOperandSegments]> {
  let results = (outs Token:$token);
  let assemblyFormat =
      Chained<"$a `,` $b `,` $d">.format # !foldl("", scales, text, scale, text # " `,` $" # scale) #
      " `,` $useD `,` $pred " # formats # " `` custom<Signalled>($barriers, $barrier_preds) attr-dict" #
      " `:` qualified(type($a)) `,` qualified(type($b)) `,` qualified(type($d))" #
      !foldl("", scales, text, scale, text # " `,` qualified(type($" # scale # "))") #
      " (`,` qualified(type($barriers))^)?";
}

def TTNG_TcGen5MmaOp : TTNG_ProductOp<"tc_gen5_mma"> {
  let summary = "Multiply matrices into tensor memory";
  let description = [{
    If `pred` holds, makes `d` into `a * b + d`, or into `a * b` where `useD` is false. `a` may be in
    tensor memory, and `f32` factors count as `tf32`. With `is_async` the op only starts the product,
    which owns its buffers until a wait has seen a barrier that was committed after it. Each
    `%barrier[%condition]` is such a commit. Only later products and copies need not wait.
  }];
  let example = [{
    // given %a: !tall, %b: !tile, %sums: !sums, %barrier: !barrier, %phase: i32, %go: i1
    ttng.tc_gen5_mma %a, %b, %sums, %go, %go, %barrier[%go] {is_async} : !tall, !tile, !sums, !barrier
    ttng.wait_barrier %barrier, %phase, %go : !barrier
  }];
  let arguments = (ins TTG_MemDescType:$a, TTG_MemDescType:$b, TTG_MemDescType:$d, Token:$after,
                       I1:$useD, I1:$pred, Variadic<TTG_MemDescType>:$barriers,
                       Variadic<I1>:$barrier_preds, UnitAttr:$is_async, UnitAttr:$two_ctas);
}

def TTNG_TcGen5MmaScaledOp : TTNG_ProductOp<"tc_gen5_mma_scaled", ["a_scale", "b_scale"],
                                            "`lhs` `=` $a_type `rhs` `=` $b_type"> {
  let summary = "Multiply matrices with block scales into tensor memory";
  let description = [{
    Scales its factors as `tt.dot_scaled` does, and is otherwise `ttng.tc_gen5_mma`. The two `e2m1`
    numbers of a byte are neighbours along the dimension that is contiguous in shared memory.
  }];
  let example = [{
    // given %a: !ttg.memdesc<128x128xf8E5M2, #bytes, #smem>, %b: !ttg.memdesc<128x128xf8E5M2, #bytes, #smem>, %scales: !scales, %go: i1
    %sums = ttng.tmem_alloc : () -> !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
    %never = arith.constant false
    ttng.tc_gen5_mma_scaled %a, %b, %sums, %scales, %scales, %never, %go lhs = e5m2 rhs = e5m2
        : !ttg.memdesc<128x128xf8E5M2, #bytes, #smem>, !ttg.memdesc<128x128xf8E5M2, #bytes, #smem>,
          !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, !scales, !scales
  }];
  let arguments = (ins TTG_MemDescType:$a, TTG_MemDescType:$b, TTG_MemDescType:$d, Token:$after,
                       TTG_MemDescType:$a_scale, TTG_MemDescType:$b_scale, TT_ScaledFormat:$a_type,
                       TT_ScaledFormat:$b_type, I1:$useD, I1:$pred, Variadic<TTG_MemDescType>:$barriers,
                       Variadic<I1>:$barrier_preds, UnitAttr:$is_async);
}

def TTNG_TcGen5CommitOp : TTNG_EffectOp<"tc_gen5_commit", [Commits<TensorCores>, Signals<"barrier">]> {
  let summary = "Arrive at a barrier when the products and copies started so far are complete";
  let description = "Arrives once, unless `pred` is false. It covers only its own partition's work.";
  let example = [{
    // given %barrier: !barrier
    ttng.tc_gen5_commit %barrier : !barrier
  }];
  let arguments = (ins TTG_MemDescType:$barrier, Optional<I1>:$pred, UnitAttr:$two_ctas);
  let assemblyFormat = "$barrier (`,` $pred^)? attr-dict `:` qualified(type($barrier))";
}
