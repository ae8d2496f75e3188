// What every op of the project's dialects has in common.
//
// An op needs no hooks of its own: its verifier, its folder and its canonicalizations are C
// functions that dialects/hooks.h finds by the op's kind.

#ifndef DIALECTS_OP_BASE_TD
#define DIALECTS_OP_BASE_TD

include "dialects/Effects.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def VerifiedInC : NativeOpTrait<"VerifiedInC"> { let cppNamespace = "::mlir::tt"; }

class DocumentedOp<Dialect dialect, string mnemonic, list<Trait> traits>
    : Op<dialect, mnemonic, !listconcat(traits, [VerifiedInC])> {
  // Goes into the reference, where a test parses it. A first line "// given ARGUMENTS" declares
  // the values that it uses; without one it stands at the top of a module.
  code example = ?;
}

// `to` has the type that the C function `derive` computes from the type of `from`.
class DerivedType<string summary, string from, string to, string derive>
    : TypesMatchWith<summary, from, to, "unwrap(" # derive # "(wrap($_self)))">;
class OptionalDerivedType<string summary, string from, string to, string derive>
    : OptionalTypesMatchWith<summary, from, to, "unwrap(" # derive # "(wrap($_self)))">;

class MaskOf<string from>
    : OptionalDerivedType<"mask has the shape and layout of " # from, from, "mask", "mask_type">;

#endif
