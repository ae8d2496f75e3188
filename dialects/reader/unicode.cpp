#include "dialects/reader/unicode.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/ConvertUTF.h"

bool narrow_to_utf8(MlirStringRef wide, size_t unit_bytes, MlirStringCallback write, void *data) {
  llvm::ArrayRef<char> bytes(wide.data, wide.length);
  std::string narrow;
  bool is_valid = unit_bytes == 2 ? llvm::convertUTF16ToUTF8String(bytes, narrow)
                                  : llvm::convertUTF32ToUTF8String(bytes, narrow);
  write({narrow.data(), narrow.size()}, data);
  return is_valid;
}
