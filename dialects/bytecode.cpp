#include "dialects/bytecode.h"

#include "dialects/nvg/dialect.h"
#include "dialects/nvws/dialect.h"

#include <mlir/Bytecode/BytecodeImplementation.h>

using namespace mlir;

namespace {

// Raise it with any change that an earlier release would misread, such as a new property of an op.
// The first release wrote no version.
constexpr uint64_t BYTECODE_VERSION = 1;

struct Versioned : BytecodeDialectInterface {
  explicit Versioned(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeVarInt(BYTECODE_VERSION);
  }

  std::unique_ptr<DialectVersion> readVersion(DialectBytecodeReader &reader) const final {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version))) return nullptr;
    if (version <= BYTECODE_VERSION) return std::make_unique<DialectVersion>();
    reader.emitError() << "this bytecode has version " << version << " of the "
                       << getDialect()->getNamespace() << " dialect, and this release reads up to "
                       << BYTECODE_VERSION
                       << "; upgrade tt-opt, or have the release that wrote it print it as text";
    return nullptr;
  }
};

template <typename Ours> void addVersion(MLIRContext *, Ours *dialect) {
  dialect->template addInterfaces<Versioned>();
}

} // namespace

void register_bytecode_versions(DialectRegistry &registry) {
  registry.addExtension(addVersion<tt::TTDialect>);
  registry.addExtension(addVersion<ttg::TTGDialect>);
  registry.addExtension(addVersion<ttng::TTNGDialect>);
  registry.addExtension(addVersion<nvws::NVWSDialect>);
  registry.addExtension(addVersion<nvg::NVGDialect>);
}
