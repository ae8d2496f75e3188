// The ttng dialect, and the attributes of a buffer in tensor memory.

#ifndef DIALECTS_TTNG_DIALECT_TD
#define DIALECTS_TTNG_DIALECT_TD

include "dialects/ttg/TTGDialect.td"

def TTNG_Dialect : Dialect {
  let name = "ttng";
  let cppNamespace = "::mlir::ttng";
  let summary = "the asynchronous units of Hopper and Blackwell";
  let description = [{
    `wgmma`, `tcgen05` and the tensor memory accelerator (TMA) run beside the threads, and reach
    shared memory by a path of their own, the asynchronous proxy. The examples also use these aliases:

    ```mlir
    #wgmma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
    #panels = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
    #flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
    #rows = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
    !tile = !ttg.memdesc<64x64xf16, #panels, #smem, mutable>
    !barrier = !ttg.memdesc<1xi64, #flat, #smem, mutable>
    !desc = !tt.tensordesc<tensor<64x64xf16, #panels>>
    !row_desc = !tt.tensordesc<tensor<1x64xf16, #panels>>
    #lanes = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
    #bytes = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8}>
    #tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
    !tall = !ttg.memdesc<128x64xf16, #panels, #smem>
    !sums = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
    !scales = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
    ```

    The `tmem` and `tc_gen5` ops, which use Blackwell's tensor memory, are read, printed and run by
    `ref`. No pass takes them, so they cannot be compiled.
  }];
  let useDefaultAttributePrinterParser = 1;
}

class TTNG_Op<string mnemonic, list<Trait> traits = []> : DocumentedOp<TTNG_Dialect, mnemonic, traits>;

class TTNG_EffectOp<string mnemonic, list<Effect> effects, list<Trait> traits = []>
    : TTNG_Op<mnemonic, !listconcat(traits, [Effects<effects>])>;

def TTNG_TensorMemory : AttrDef<TTNG_Dialect, "TensorMemory"> {
  let mnemonic = "tensor_memory";
  let summary = "The memory space beside Blackwell's tensor cores";
  let description = [{
    A block has 128 lanes of 512 columns, each of 32 bits. A warp reaches only a quarter of the lanes.

    ```mlir
    #ttng.tensor_memory
    ```
  }];
}

class TTNG_Layout<string name, string keyword> : AttrDef<TTNG_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

defvar Parts = DefaultValuedParameter<"int64_t", "1">;

def TTNG_Matrix : TTNG_Layout<"Matrix", "tensor_memory_encoding"> {
  let summary = "A matrix in tensor memory";
  let description = [{
    The matrix is cut into tiles of `blockM` by `blockN`. A tile's rows are lanes, and the elements of
    a row lie `colStride` elements apart. Tiles of 128 rows stand side by side; two of 64 rows share
    their columns. `CTASplitM` and `CTASplitN` divide the matrix among a cluster's blocks, and with
    `twoCTAs` a pair of blocks works on each product.

    ```mlir
    #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
    ```
  }];
  let parameters = (ins "int64_t":$blockM, "int64_t":$blockN, "int64_t":$colStride, Parts:$CTASplitM,
                        Parts:$CTASplitN, DefaultValuedParameter<"bool", "false">:$twoCTAs);
}

def TTNG_Scales : TTNG_Layout<"Scales", "tensor_memory_scales_encoding"> {
  let summary = "The scales of a factor in tensor memory";
  let description = [{
    Each column holds four one-byte scales for each of 32 rows, with a copy in every warp's lanes.

    ```mlir
    #ttng.tensor_memory_scales_encoding<>
    ```
  }];
  let parameters = (ins Parts:$CTASplitM, Parts:$CTASplitN);
}

#endif
