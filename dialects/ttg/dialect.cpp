// Instantiates the ttg dialect's generated classes, and holds the syntax that TableGen cannot
// state.
#include "dialects/ttg/dialect.h"

#include "dialects/forwarding.h"
#include "dialects/type_storage.h"

namespace mlir::ttg {

static ParseResult parseOffsets(OpAsmParser &parser, DenseI32ArrayAttr &offsets) {
  SmallVector<int32_t> values;
  if (parser.parseCommaSeparatedList([&] { return parser.parseInteger(values.emplace_back()); }))
    return failure();
  offsets = parser.getBuilder().getDenseI32ArrayAttr(values);
  return success();
}

static void printOffsets(OpAsmPrinter &printer, Operation *, DenseI32ArrayAttr offsets) {
  llvm::interleaveComma(offsets.asArrayRef(), printer);
}

} // namespace mlir::ttg

#define GET_OP_CLASSES
#include "dialects/ttg/TTGOps.h.inc"

#include "dialects/ttg/TTGDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/ttg/TTGTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/ttg/TTGOps.cpp.inc"

namespace mlir::ttg {

void TTGDialect::initialize() {
  getContext()->getOrLoadDialect<tt::TTDialect>();
  getContext()->getOrLoadDialect("gpu");
  // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is within MLIR, of an empty lambda.
  addTypes<MemDescType, AsyncTokenType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/ttg/TTGOps.cpp.inc"
      >();
  addInterfaces<tt::FoldedInC, tt::InlinedAnywhere>();
  registerLayouts();
}

Operation *TTGDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                           Location loc) {
  return tt::materializeArithConstant(builder, value, type, loc);
}

LogicalResult TTGDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return tt::verifyAttributeInC(op, attribute);
}

// (captures) attributes {...} default {...} partition0(arguments) num_warps(N) {...} ... : type
ParseResult WarpSpecializeOp::parse(OpAsmParser &parser, OperationState &result) {
  constexpr auto inParentheses = AsmParser::Delimiter::Paren;
  SMLoc start = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> captures;
  if (parser.parseOperandList(captures, inParentheses) ||
      parser.parseOptionalAttrDictWithKeyword(result.attributes) ||
      parser.parseKeyword("default") || parser.parseRegion(*result.addRegion()))
    return failure();
  OperationState holder(result.location, WarpSpecializePartitionsOp::getOperationName());
  SmallVector<int32_t> warps;
  while (succeeded(parser.parseOptionalKeyword("partition" + std::to_string(warps.size())))) {
    SmallVector<OpAsmParser::Argument> arguments;
    if (parser.parseArgumentList(arguments, inParentheses, /*allowType=*/true) ||
        parser.parseKeyword("num_warps") || parser.parseLParen() ||
        parser.parseInteger(warps.emplace_back()) || parser.parseRParen() ||
        parser.parseRegion(*holder.addRegion(), arguments, /*enableNameShadowing=*/true))
      return failure();
  }
  FunctionType type;
  if (parser.parseColonType(type) ||
      parser.resolveOperands(captures, type.getInputs(), start, result.operands))
    return failure();
  result.addTypes(type.getResults());
  result.attributes.set("partitionNumWarps", parser.getBuilder().getDenseI32ArrayAttr(warps));
  result.addRegion()->emplaceBlock().push_back(Operation::create(holder));
  return success();
}

void WarpSpecializeOp::print(OpAsmPrinter &printer) {
  printer << '(' << getOperands() << ')';
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), {"partitionNumWarps"});
  printer.printNewline();
  printer << "default ";
  printer.printRegion(getDefaultRegion());
  for (Region &partition : getPartitionOpHolder().front().front().getRegions()) {
    unsigned index = partition.getRegionNumber();
    printer.printNewline();
    printer << "partition" << index << '(';
    llvm::interleaveComma(partition.getArguments(), printer,
                          [&](BlockArgument argument) { printer.printRegionArgument(argument); });
    printer << ") num_warps(" << getPartitionNumWarps()[index] << ") ";
    printer.printRegion(partition, /*printEntryBlockArgs=*/false);
  }
  printer << " : ";
  printer.printFunctionalType(*this);
}

// <64x32xf16, #encoding, #space[, mutable][, 2x64x32]>
Type MemDescType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape, allocShape;
  Type element;
  Attribute encoding, space;
  if (parser.parseLess() || parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || parser.parseComma() || parser.parseAttribute(encoding) ||
      parser.parseComma() || parser.parseAttribute(space))
    return {};
  bool more = succeeded(parser.parseOptionalComma());
  bool isMutable = more && succeeded(parser.parseOptionalKeyword("mutable"));
  if (isMutable) more = succeeded(parser.parseOptionalComma());
  if (more &&
      parser.parseDimensionList(allocShape, /*allowDynamic=*/false, /*withTrailingX=*/false))
    return {};
  if (parser.parseGreater()) return {};
  Type type = get(parser.getContext(), shape, element, encoding, space, isMutable,
                  more ? allocShape : shape);
  Location loc = parser.getEncodedSourceLoc(parser.getNameLoc());
  return verify_memdesc(wrap(type), wrap(loc)) ? type : Type();
}

void MemDescType::print(AsmPrinter &printer) const {
  printer << '<';
  for (int64_t size : getShape()) printer << size << 'x';
  printer << getElementType() << ", " << getEncoding() << ", " << getMemorySpace();
  if (getMutableMemory()) printer << ", mutable";
  if (getAllocShape() != getShape()) {
    printer << ", ";
    printer.printDimensionList(getAllocShape());
  }
  printer << '>';
}

} // namespace mlir::ttg

using mlir::ttg::AsyncTokenType;
using mlir::ttg::MemDescType;

MlirType token_type(MlirContext context) { return wrap(AsyncTokenType::get(unwrap(context))); }
bool is_token(MlirType type) { return llvm::isa_and_present<AsyncTokenType>(unwrap(type)); }

MlirType memdesc_from_storage(const MemDescStorage *storage) {
  mlir::Type element = unwrap(storage->element);
  return wrap(MemDescType::get(element.getContext(), llvm::ArrayRef(storage->shape, storage->rank),
                               element, unwrap(storage->encoding), unwrap(storage->space),
                               storage->is_mutable,
                               llvm::ArrayRef(storage->alloc_shape, storage->alloc_rank)));
}

MemDescStorage memdesc_storage(MlirType memdesc) {
  auto type = llvm::dyn_cast_if_present<MemDescType>(unwrap(memdesc));
  if (!type) return {};
  return {type.getShape().data(),
          type.getAllocShape().data(),
          static_cast<int>(type.getShape().size()),
          static_cast<int>(type.getAllocShape().size()),
          wrap(type.getElementType()),
          wrap(type.getEncoding()),
          wrap(type.getMemorySpace()),
          type.getMutableMemory()};
}
