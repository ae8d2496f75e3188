// Rings, through which tiles pass from one stage of a scheduled loop to a later one.

include "dialects/ttg/TTGDialect.td"

class TTG_RingOp<string mnemonic> : TTG_Op<mnemonic, [Effects<[StaysInPlace]>]> {
  let example = [{
    // given %x: tensor<64x32xf16, #blocked>, %ring: !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
    %empty = ttg.ring_acquire %ring : !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
        -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.local_store %x, %empty
        : tensor<64x32xf16, #blocked> -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    ttg.ring_commit %ring : !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
    %full = ttg.ring_wait %ring : !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
        -> !ttg.memdesc<64x32xf16, #shared, #smem, mutable>
    %y = ttg.local_load %full
        : !ttg.memdesc<64x32xf16, #shared, #smem, mutable> -> tensor<64x32xf16, #mma>
    ttg.ring_release %ring : !ttg.memdesc<3x64x32xf16, #shared, #smem, mutable>
  }];
  let arguments = (ins Variadic<TTG_MemDescType>:$buffers);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
}

class TTG_RingSlotOp<string mnemonic> : TTG_RingOp<mnemonic> {
  let results = (outs Variadic<TTG_MemDescType>:$slots);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers) `->` type($slots)";
}

def TTG_RingAcquireOp : TTG_RingSlotOp<"ring_acquire"> {
  let summary = "Take a ring's next free slot, to write it";
  let description = [{
    A ring is one or more mutable buffers whose first dimension counts the same number of slots. The
    slots are used in turn, and each is acquired, committed, waited for and released, in that order.
    The results view the slot in each buffer. What it held before is lost.
  }];
}

def TTG_RingCommitOp : TTG_RingOp<"ring_commit"> {
  let summary = "Hand the oldest acquired slot of a ring to its reader";
  let description = "The slot may not be written any more.";
}

def TTG_RingWaitOp : TTG_RingSlotOp<"ring_wait"> {
  let summary = "Take the oldest committed slot of a ring, to read it";
  let description = "The results view the slot in each buffer, with all that was written to it.";
}

def TTG_RingReleaseOp : TTG_RingOp<"ring_release"> {
  let summary = "Give back the oldest slot of a ring that was waited for";
  let description = "The slot may not be read any more, and can be acquired again.";
}
