// Instantiates the nvws dialect's generated classes, and holds the syntax that TableGen cannot
// state.
#include "dialects/nvws/dialect.h"

#include "dialects/forwarding.h"
#include "dialects/nvws/types.h"

namespace mlir::nvws {

static ParseResult parseUnit(AsmParser &parser, StringAttr &unit) {
  StringRef keyword;
  if (parser.parseOptionalKeyword(&keyword,
                                  {"none", "tma_load", "tc5mma", "tmem_copy", "cp_async", "wgmma"}))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected none, tma_load, tc5mma, tmem_copy, cp_async or wgmma");
  unit = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printUnit(AsmPrinter &printer, StringAttr unit) { printer << unit.getValue(); }

} // namespace mlir::nvws

#define GET_TYPEDEF_CLASSES
#include "dialects/nvws/NVWSTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/nvws/NVWSAttrs.h.inc"
#define GET_OP_CLASSES
#include "dialects/nvws/NVWSOps.h.inc"

#include "dialects/nvws/NVWSDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/nvws/NVWSTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/nvws/NVWSAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/nvws/NVWSOps.cpp.inc"

namespace mlir::nvws {

void NVWSDialect::initialize() {
  getContext()->getOrLoadDialect<ttng::TTNGDialect>();
  // NOLINTBEGIN(clang-analyzer-core.StackAddressEscape): it is within MLIR, of an empty lambda.
  addTypes<ArefType, TokenType>();
  addAttributes<AsyncOpAttr>();
  // NOLINTEND(clang-analyzer-core.StackAddressEscape)
  addOperations<
#define GET_OP_LIST
#include "dialects/nvws/NVWSOps.cpp.inc"
      >();
}

// attributes {...} partition0 num_warps(N) {...} ...
// The text has no result types: they are those that the first partition yields.
ParseResult WarpGroupOp::parse(OpAsmParser &parser, OperationState &result) {
  if (parser.parseOptionalAttrDictWithKeyword(result.attributes)) return failure();
  SmallVector<int32_t> warps;
  while (succeeded(parser.parseOptionalKeyword("partition" + std::to_string(warps.size()))))
    if (parser.parseKeyword("num_warps") || parser.parseLParen() ||
        parser.parseInteger(warps.emplace_back()) || parser.parseRParen() ||
        parser.parseRegion(*result.addRegion()))
      return failure();
  result.attributes.set("numWarps", parser.getBuilder().getDenseI32ArrayAttr(warps));
  if (warps.empty()) return success();
  for (WarpGroupYieldOp yield : result.regions.front()->getOps<WarpGroupYieldOp>())
    result.types = llvm::to_vector<4>(yield.getOperandTypes());
  return success();
}

void WarpGroupOp::print(OpAsmPrinter &printer) {
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), {"numWarps"});
  for (Region &partition : getPartitions()) {
    unsigned index = partition.getRegionNumber();
    printer.printNewline();
    printer << "partition" << index << " num_warps(" << getNumWarps()[index] << ") ";
    printer.printRegion(partition);
  }
}

} // namespace mlir::nvws

using mlir::nvws::ArefType;

int aref_buffer_count(MlirType type) {
  auto aref = llvm::dyn_cast_if_present<ArefType>(unwrap(type));
  return aref ? static_cast<int>(aref.getBuffers().size()) : 0;
}

MlirType aref_buffer(MlirType aref, int index) {
  return wrap(llvm::cast<ArefType>(unwrap(aref)).getBuffers()[index]);
}

bool is_channel(MlirType type) {
  auto tensor = llvm::dyn_cast_if_present<mlir::RankedTensorType>(unwrap(type));
  return tensor && llvm::isa<mlir::nvws::TokenType>(tensor.getElementType());
}

const char *async_op_unit(MlirAttribute async_op) {
  return llvm::cast<mlir::nvws::AsyncOpAttr>(unwrap(async_op)).getUnit().data();
}
