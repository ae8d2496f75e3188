// Forwards the layout attributes' fields to C and back, and names their aliases.
#include "dialects/ttg/layouts.h"
#include "dialects/ttg/dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/CAPI/IR.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

namespace mlir::ttg {

// 32:+4, 64:+8
static ParseResult parseGaps(AsmParser &parser, ArrayAttr &gaps) {
  SmallVector<Attribute> pairs;
  auto parseGap = [&]() -> ParseResult {
    int64_t interval = 0, length = 0;
    if (parser.parseInteger(interval) || parser.parseColon() || parser.parsePlus() ||
        parser.parseInteger(length))
      return failure();
    pairs.push_back(parser.getBuilder().getI64ArrayAttr({interval, length}));
    return success();
  };
  ParseResult parsed = parser.parseCommaSeparatedList(parseGap);
  gaps = parser.getBuilder().getArrayAttr(pairs);
  return parsed;
}

static void printGaps(AsmPrinter &printer, ArrayAttr gaps) {
  llvm::interleaveComma(gaps.getAsRange<ArrayAttr>(), printer, [&](ArrayAttr gap) {
    printer << cast<IntegerAttr>(gap[0]).getInt() << ":+" << cast<IntegerAttr>(gap[1]).getInt();
  });
}

} // namespace mlir::ttg

#define GET_ATTRDEF_CLASSES
#include "dialects/ttg/TTGLayouts.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/ttg/TTGLayouts.cpp.inc"

using namespace mlir;
using namespace mlir::ttg;

namespace {

using Emitter = function_ref<InFlightDiagnostic()>;

Encoding blocked(Attribute size, Attribute threads, Attribute warps, Attribute order,
                 Attribute blocks) {
  return {.kind = ENCODING_BLOCKED,
          .size_per_thread = wrap(size),
          .threads_per_warp = wrap(threads),
          .warps_per_cta = wrap(warps),
          .order = wrap(order),
          .blocks = wrap(blocks)};
}

Encoding slice(int64_t dim, Attribute parent) {
  return {.kind = ENCODING_SLICE, .parent = wrap(parent), .dim = dim};
}

Encoding mma(int64_t major, int64_t minor, Attribute warps, Attribute shape, Attribute blocks) {
  return {.kind = ENCODING_MMA,
          .warps_per_cta = wrap(warps),
          .instr_shape = wrap(shape),
          .blocks = wrap(blocks),
          .version = major,
          .minor_version = minor};
}

Encoding dotOperand(int64_t operand, Attribute parent, int64_t width) {
  return {
      .kind = ENCODING_DOT_OPERAND, .parent = wrap(parent), .operand = operand, .k_width = width};
}

Encoding linear(Attribute registers, Attribute lanes, Attribute warps, Attribute blocks) {
  return {.kind = ENCODING_LINEAR,
          .registers = wrap(registers),
          .lanes = wrap(lanes),
          .warps = wrap(warps),
          .blocks = wrap(blocks)};
}

Encoding swizzled(int64_t vec, int64_t perPhase, int64_t maxPhase, Attribute order,
                  Attribute blocks) {
  return {.kind = ENCODING_SWIZZLED_SHARED,
          .order = wrap(order),
          .blocks = wrap(blocks),
          .vec = vec,
          .per_phase = perPhase,
          .max_phase = maxPhase};
}

Encoding nvmma(int64_t swizzleBytes, bool transposed, int64_t elementBits, bool fp4Padded,
               int64_t rank, Attribute blocks) {
  return {.kind = ENCODING_NVMMA_SHARED,
          .blocks = wrap(blocks),
          .swizzle_bytes = swizzleBytes,
          .element_bits = elementBits,
          .rank = rank,
          .transposed = transposed,
          .fp4_padded = fp4Padded};
}

Encoding sharedLinear(Attribute offsets, Attribute blocks, int64_t alignment) {
  return {.kind = ENCODING_SHARED_LINEAR,
          .blocks = wrap(blocks),
          .offsets = wrap(offsets),
          .alignment = alignment};
}

Encoding padded(Attribute gaps, Attribute order, Attribute shape, Attribute offsets,
                Attribute blocks) {
  return {.kind = ENCODING_PADDED_SHARED,
          .order = wrap(order),
          .blocks = wrap(blocks),
          .offsets = wrap(offsets),
          .shape = wrap(shape),
          .gaps = wrap(gaps)};
}

LogicalResult check(Emitter emit, const Encoding &fields) {
  if (const char *problem = encoding_problem(&fields)) return emit() << problem;
  return success();
}

ArrayAttr list(MlirAttribute attr) { return cast_if_present<ArrayAttr>(unwrap(attr)); }

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &out) const override {
    if (isa<BlockedAttr>(attr)) out << "blocked";
    else if (isa<NvidiaMmaAttr>(attr)) out << "mma";
    else if (isa<LinearAttr>(attr)) out << "linear";
    else if (isa<SwizzledSharedAttr, NvmmaSharedAttr, SharedLinearAttr, PaddedSharedAttr>(attr))
      out << "shared";
    else if (isa<SharedMemoryAttr>(attr)) out << "smem";
    else return AliasResult::NoAlias;
    return AliasResult::FinalAlias;
  }
};

} // namespace

LogicalResult BlockedAttr::verify(Emitter emit, ArrayAttr sizePerThread, ArrayAttr threadsPerWarp,
                                  ArrayAttr warpsPerCTA, ArrayAttr order, ArrayAttr CGALayout) {
  return check(emit, blocked(sizePerThread, threadsPerWarp, warpsPerCTA, order, CGALayout));
}

LogicalResult SliceAttr::verify(Emitter emit, int64_t dim, Attribute parent) {
  return check(emit, slice(dim, parent));
}

LogicalResult NvidiaMmaAttr::verify(Emitter emit, int64_t versionMajor, int64_t versionMinor,
                                    ArrayAttr warpsPerCTA, ArrayAttr instrShape,
                                    ArrayAttr CGALayout) {
  return check(emit, mma(versionMajor, versionMinor, warpsPerCTA, instrShape, CGALayout));
}

LogicalResult DotOperandAttr::verify(Emitter emit, int64_t opIdx, Attribute parent,
                                     int64_t kWidth) {
  return check(emit, dotOperand(opIdx, parent, kWidth));
}

LogicalResult LinearAttr::verify(Emitter emit, ArrayAttr registers, ArrayAttr lanes,
                                 ArrayAttr warps, ArrayAttr blocks) {
  return check(emit, linear(registers, lanes, warps, blocks));
}

LogicalResult SwizzledSharedAttr::verify(Emitter emit, int64_t vec, int64_t perPhase,
                                         int64_t maxPhase, ArrayAttr order, ArrayAttr CGALayout) {
  return check(emit, swizzled(vec, perPhase, maxPhase, order, CGALayout));
}

LogicalResult NvmmaSharedAttr::verify(Emitter emit, int64_t swizzlingByteWidth, bool transposed,
                                      int64_t elementBitWidth, bool fp4Padded, int64_t rank,
                                      ArrayAttr CGALayout) {
  return check(emit,
               nvmma(swizzlingByteWidth, transposed, elementBitWidth, fp4Padded, rank, CGALayout));
}

LogicalResult SharedLinearAttr::verify(Emitter emit, ArrayAttr offset, ArrayAttr block,
                                       int64_t alignment) {
  return check(emit, sharedLinear(offset, block, alignment));
}

LogicalResult PaddedSharedAttr::verify(Emitter emit, ArrayAttr gaps, ArrayAttr order,
                                       ArrayAttr shape, ArrayAttr offset, ArrayAttr block) {
  return check(emit, padded(gaps, order, shape, offset, block));
}

Encoding encoding_fields(MlirAttribute attr) {
  if (!attr.ptr) return {};
  return llvm::TypeSwitch<Attribute, Encoding>(unwrap(attr))
      .Case([](BlockedAttr a) {
        return blocked(a.getSizePerThread(), a.getThreadsPerWarp(), a.getWarpsPerCTA(),
                       a.getOrder(), a.getCGALayout());
      })
      .Case([](SliceAttr a) { return slice(a.getDim(), a.getParent()); })
      .Case([](NvidiaMmaAttr a) {
        return mma(a.getVersionMajor(), a.getVersionMinor(), a.getWarpsPerCTA(), a.getInstrShape(),
                   a.getCGALayout());
      })
      .Case([](DotOperandAttr a) { return dotOperand(a.getOpIdx(), a.getParent(), a.getKWidth()); })
      .Case([](LinearAttr a) {
        return linear(a.getRegisters(), a.getLanes(), a.getWarps(), a.getBlocks());
      })
      .Case([](SwizzledSharedAttr a) {
        return swizzled(a.getVec(), a.getPerPhase(), a.getMaxPhase(), a.getOrder(),
                        a.getCGALayout());
      })
      .Case([](NvmmaSharedAttr a) {
        return nvmma(a.getSwizzlingByteWidth(), a.getTransposed(), a.getElementBitWidth(),
                     a.getFp4Padded(), a.getRank(), a.getCGALayout());
      })
      .Case([](SharedLinearAttr a) {
        return sharedLinear(a.getOffset(), a.getBlock(), a.getAlignment());
      })
      .Case([](PaddedSharedAttr a) {
        return padded(a.getGaps(), a.getOrder(), a.getShape(), a.getOffset(), a.getBlock());
      })
      .Case([](SharedMemoryAttr) { return Encoding{ENCODING_SHARED_MEMORY}; })
      .Default([](Attribute) { return Encoding{}; });
}

static Attribute create(MLIRContext *context, const Encoding &f) {
  switch (f.kind) {
  case ENCODING_BLOCKED:
    return BlockedAttr::get(context, list(f.size_per_thread), list(f.threads_per_warp),
                            list(f.warps_per_cta), list(f.order), list(f.blocks));
  case ENCODING_SLICE: return SliceAttr::get(context, f.dim, unwrap(f.parent));
  case ENCODING_MMA:
    return NvidiaMmaAttr::get(context, f.version, f.minor_version, list(f.warps_per_cta),
                              list(f.instr_shape), list(f.blocks));
  case ENCODING_DOT_OPERAND:
    return DotOperandAttr::get(context, f.operand, unwrap(f.parent), f.k_width);
  case ENCODING_LINEAR:
    return LinearAttr::get(context, list(f.registers), list(f.lanes), list(f.warps),
                           list(f.blocks));
  case ENCODING_SWIZZLED_SHARED:
    return SwizzledSharedAttr::get(context, f.vec, f.per_phase, f.max_phase, list(f.order),
                                   list(f.blocks));
  case ENCODING_NVMMA_SHARED:
    return NvmmaSharedAttr::get(context, f.swizzle_bytes, f.transposed, f.element_bits,
                                f.fp4_padded, f.rank, list(f.blocks));
  case ENCODING_SHARED_LINEAR:
    return SharedLinearAttr::get(context, list(f.offsets), list(f.blocks), f.alignment);
  case ENCODING_SHARED_MEMORY: return SharedMemoryAttr::get(context);
  default: return {};
  }
}

MlirAttribute encoding_create(MlirContext context, const Encoding *fields) {
  return wrap(create(unwrap(context), *fields));
}

void TTGDialect::registerLayouts() {
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is within MLIR, of an empty lambda.
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/ttg/TTGLayouts.cpp.inc"
      >();
  addInterfaces<Aliases>();
}
