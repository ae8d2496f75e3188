// What an op does besides computing its results. This is the only place where that is said: MLIR's
// passes and ours both ask the table that dialects/generator makes of these records.
//
//   def TT_StoreOp : TT_Op<"store", [Effects<[Writes<GlobalMemory, "ptr">]>]> { ... }
//
// dialects/effects.h says what each word means.

#ifndef DIALECTS_EFFECTS_TD
#define DIALECTS_EFFECTS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"

class Memory<string cppName, string constant> : Resource<"::mlir::tt::" # cppName> {
  string inC = constant;
}
def GlobalMemory : Memory<"GlobalMemory", "IN_GLOBAL_MEMORY">;
def SharedMemory : Memory<"SharedMemory", "IN_SHARED_MEMORY">;
def TensorMemory : Memory<"SharedMemory", "IN_TENSOR_MEMORY">; // MLIR is not told the two apart.
def ItsMemory : Memory<"SharedMemory", "IN_ITS_MEMORY">;       // The one that the buffer's type names.

class Route<string proxyInC, string queueInC, bit isLeader = false> {
  string proxy = proxyInC;
  string queue = queueInC;
  bit by_leader = isLeader;
}
def ByThreads : Route<"PROXY_GENERIC", "NO_QUEUE">;
def ByLeader : Route<"PROXY_GENERIC", "NO_QUEUE", true>;
def Copies : Route<"PROXY_NONE", "COPY_QUEUE">;
def Multiplies : Route<"PROXY_ASYNC", "MULTIPLY_QUEUE">;
def BulkLoads : Route<"PROXY_ASYNC", "BULK_LOAD_QUEUE">;
def BulkStores : Route<"PROXY_ASYNC", "BULK_STORE_QUEUE">;
def TensorCores : Route<"PROXY_ASYNC", "TENSOR_CORE_QUEUE", true>;
def ToMbarrier : Route<"PROXY_NONE", "NO_QUEUE", true>;

class Effect<string actionInC, Memory inMemory, string operand = "", Route by = ByThreads> {
  string action = actionInC;
  Memory memory = inMemory;
  string on = operand; // An operand, or the op's one result.
  Route route = by;
  string mask = "";        // An optional operand.
  string groups_left = ""; // An attribute.
  string when = "";        // A C predicate of the op.
}

class Access<string action, Memory memory, string on, Route by, string maskedBy, string onlyWhen>
    : Effect<action, memory, on, by> {
  let mask = maskedBy;
  let when = onlyWhen;
}
class Reads<Memory memory, string on, Route by = ByThreads, string mask = "", string when = "">
    : Access<"READS", memory, on, by, mask, when>;
class Writes<Memory memory, string on, Route by = ByThreads, string mask = "", string when = "">
    : Access<"WRITES", memory, on, by, mask, when>;
class Updates<Memory memory, string on, Route by = ByThreads, string mask = "">
    : Access<"UPDATES", memory, on, by, mask, "">;
class Signals<string mbarrier, string when = "">
    : Access<"SIGNALS", SharedMemory, mbarrier, ToMbarrier, "", when>;

class Allocates<Memory memory> : Effect<"ALLOCATES", memory, "result">;
class Frees<Memory memory, string on> : Effect<"FREES", memory, on>;

class Commits<Route queue> : Effect<"COMMITS", SharedMemory, "", queue>;
class WaitsFor<Route queue, string left = "", string on = "", string onlyWhen = "">
    : Effect<"WAITS", SharedMemory, on, queue> {
  let groups_left = left;
  let when = onlyWhen;
}

class Conditional<string action, Memory memory, string onlyWhen> : Effect<action, memory> {
  let when = onlyWhen;
}
class Barrier<Memory memory> : Effect<"MEETS", memory>;
class Fences<Memory memory, string when = ""> : Conditional<"FENCES", memory, when>;
class Acquires<string when = ""> : Conditional<"ACQUIRES", GlobalMemory, when>;
class Releases<string when = ""> : Conditional<"RELEASES", GlobalMemory, when>;
class Polls<string when = ""> : Conditional<"POLLS", GlobalMemory, when>;
class Opaque<string when = ""> : Conditional<"IS_OPAQUE", GlobalMemory, when>;
def Checks : Effect<"CHECKS", GlobalMemory>;
def StaysInPlace : Effect<"STAYS", GlobalMemory>;

def EffectsInC : NativeOpTrait<"EffectsInC"> { let cppNamespace = "::mlir::tt"; }

// In the order in which they happen.
class Effects<list<Effect> inOrder> : TraitList<[MemoryEffectsOpInterface, EffectsInC]> {
  list<Effect> declared = inOrder;
}

// The same for an op of one of MLIR's dialects.
class ForeignEffects<string name, list<Effect> inOrder> {
  string op = name;
  list<Effect> declared = inOrder;
}
def : ForeignEffects<"gpu.barrier", [Barrier<SharedMemory>, Barrier<GlobalMemory>]>;
def : ForeignEffects<"cf.assert", [Checks]>;
def : ForeignEffects<"llvm.intr.assume", [StaysInPlace]>;

#endif
