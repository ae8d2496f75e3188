# For Arm, from Debian's arm64 packages, which scripts/build-wheel.sh unpacks in TT_TARGET_ROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

set(CMAKE_SYSROOT $ENV{TT_TARGET_ROOT})
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(MLIR_DIR ${CMAKE_SYSROOT}/usr/lib/llvm-22/lib/cmake/mlir)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_CXX_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)

# The op generator is built for Arm like the rest, and runs under the emulator.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${CMAKE_SYSROOT})
set(TT_LLVM_TBLGEN llvm-tblgen-22)
set(TT_MLIR_TBLGEN mlir-tblgen-22)
