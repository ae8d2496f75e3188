// The layout attributes. encoding.c checks them and layout_meaning.c says what they mean.
#ifndef TTG_LAYOUTS_TD
#define TTG_LAYOUTS_TD

include "dialects/ttg/TTGDialect.td"
include "mlir/IR/AttrTypeBase.td"

class TTG_Layout<string name, string keyword> : AttrDef<TTG_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` `{` struct(params) `}` `>`";
  let genVerifyDecl = 1;
}

defvar List = "::mlir::ArrayAttr";
defvar Number = "int64_t";
defvar Parent = "::mlir::Attribute";
defvar OptionalList = OptionalParameter<List>;

def TTG_Blocked : TTG_Layout<"Blocked", "blocked"> {
  let summary = "Each thread holds a box of elements; lanes, then warps, tile those boxes";
  let description = [{
    `order` lists the dimensions from the fastest-changing one. A larger tensor repeats the tile in
    more registers; in a smaller one, threads hold copies. In a cluster, `CGALayout` has a basis for
    each bit of a block's rank: `[[1, 0]]` gives the second half of the rows to block 1, and zeros
    make copies. The other layouts take it too.

    ```mlir
    #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
    ```
  }];
  let parameters = (ins List:$sizePerThread, List:$threadsPerWarp, List:$warpsPerCTA, List:$order,
                        OptionalList:$CGALayout);
}

def TTG_Slice : TTG_Layout<"Slice", "slice"> {
  let summary = "The parent layout without one dimension";
  let description = [{
    The result of reducing along `dim`, and the operand of `tt.expand_dims`. Threads that differed
    only along `dim` hold copies.

    ```mlir
    #ttg.slice<{dim = 1, parent = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>}>
    ```
  }];
  let parameters = (ins Number:$dim, Parent:$parent);
}

def TTG_NvidiaMma : TTG_Layout<"NvidiaMma", "nvidia_mma"> {
  let summary = "The accumulator of a tensor-core instruction";
  let description = [{
    Version 1 is Volta's, where a warp holds a 16x16 tile. Version 2 is that of every later
    `mma.sync`, with a 16x8 or 8x8 tile. Version 3 is Hopper's `wgmma`, with `instrShape` as M, N
    and K. A batched layout has a leading dimension in `warpsPerCTA` and in `instrShape`.

    From version 2 on, `versionMinor` may add 2 to interleave each 16 rows, and 4 to interleave each
    16 columns: the instruction's row `r` is then row `2 * (r % 8) + r / 8`. A thread so holds
    neighbours, and loads an operand that is not contiguous along K in half as many pieces.

    ```mlir
    #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
    ```
  }];
  let parameters = (ins Number:$versionMajor, Number:$versionMinor, List:$warpsPerCTA,
                        List:$instrShape, OptionalList:$CGALayout);
}

def TTG_DotOperand : TTG_Layout<"DotOperand", "dot_op"> {
  let summary = "Operand A (0) or B (1) of a dot whose result has the parent layout";
  let description = [{
    Under an mma parent a thread holds `kWidth` consecutive elements along K. Under a blocked
    parent there is no `kWidth`: a thread holds all of K for its rows or columns.

    ```mlir
    #ttg.dot_op<{opIdx = 0, parent = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>, kWidth = 2}>
    ```
  }];
  let parameters = (ins Number:$opIdx, Parent:$parent, DefaultValuedParameter<Number, "0">:$kWidth);
}

def TTG_Linear : TTG_Layout<"Linear", "linear"> {
  let summary = "Any register layout, as the coordinates that each bit of an index adds";
  let description = [{
    Each basis is a power of two along one dimension, or all zeros for a bit that makes copies.

    ```mlir
    #ttg.linear<{register = [[0, 1], [8, 0]], lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = [[16, 0], [0, 0]], block = []}>
    ```
  }];
  // `register` is a C++ keyword, so the fields are spelled out.
  let parameters = (ins List:$registers, List:$lanes, List:$warps, List:$blocks);
  let assemblyFormat = [{
    `<` `{` `register` `=` $registers `,` `lane` `=` $lanes `,` `warp` `=` $warps `,`
    `block` `=` $blocks `}` `>`
  }];
}

def TTG_SwizzledShared : TTG_Layout<"SwizzledShared", "swizzled_shared"> {
  let summary = "A shared-memory buffer whose rows are permuted to avoid bank conflicts";
  let description = [{
    Columns run along `order[0]` and rows along `order[1]`. A row is cut into runs of `vec`
    elements, and a run's position is XORed with `(row / perPhase) % maxPhase`. A buffer may have
    one more leading dimension than `order`, which counts pipeline stages.

    ```mlir
    #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
    ```
  }];
  let parameters = (ins Number:$vec, Number:$perPhase, Number:$maxPhase, List:$order,
                        OptionalList:$CGALayout);
}

def TTG_NvmmaShared : TTG_Layout<"NvmmaShared", "nvmma_shared"> {
  let summary = "A shared-memory buffer as Hopper's wgmma and TMA address it";
  let description = [{
    The last dimension is contiguous, or the first if `transposed`. It is cut into panels of
    `swizzlingByteWidth` bytes (32, 64 or 128), which lie one after another and are swizzled in
    runs of 16 bytes. A width of 0 means no swizzle. No extent of a panel is more than 256.

    ```mlir
    #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
    ```
  }];
  let parameters = (ins Number:$swizzlingByteWidth, "bool":$transposed,
                        DefaultValuedParameter<Number, "0">:$elementBitWidth,
                        DefaultValuedParameter<"bool", "false">:$fp4Padded,
                        DefaultValuedParameter<Number, "2">:$rank, OptionalList:$CGALayout);
}

def TTG_SharedLinear : TTG_Layout<"SharedLinear", "shared_linear"> {
  let summary = "Any shared-memory layout, as the coordinates that each bit of an offset flips";
  let description = [{
    The bases of `offset` and `block` together must reach every element of the buffer.

    ```mlir
    #ttg.shared_linear<{offset = [[0, 1], [0, 2], [1, 1], [2, 0]]}, alignment = 16>
    ```
  }];
  let parameters = (ins List:$offset, OptionalList:$block, Number:$alignment);
  let assemblyFormat = "`<` `{` struct($offset, $block) `}` `,` `alignment` `=` $alignment `>`";
}

def TTG_PaddedShared : TTG_Layout<"PaddedShared", "padded_shared"> {
  let summary = "A shared-memory buffer with gaps";
  let description = [{
    `32:+4` skips 4 elements after every 32. The elements lie in `order`, or as the bases in `offset`
    say.

    ```mlir
    #ttg.padded_shared<[32:+4] {order = [1, 0], shape = [16, 32]}>
    ```
  }];
  let parameters = (ins List:$gaps, OptionalList:$order, OptionalList:$shape, OptionalList:$offset,
                        OptionalList:$block);
  let assemblyFormat = [{
    `<` `[` custom<Gaps>($gaps) `]` ` ` `{` struct($order, $shape, $offset, $block) `}` `>`
  }];
}

def TTG_SharedMemory : AttrDef<TTG_Dialect, "SharedMemory"> {
  let mnemonic = "shared_memory";
  let summary = "The memory space that the threads of one block share";
  let description = [{
    ```mlir
    #ttg.shared_memory
    ```
  }];
}

#endif
