# For glibc 2.28, from the conda-forge packages that scripts/build-wheel.sh puts in TT_TARGET_ROOT.
set(prefix $ENV{TT_TARGET_ROOT}/env)
set(triple x86_64-conda-linux-gnu)

set(CMAKE_SYSROOT ${prefix}/${triple}/sysroot)
set(CMAKE_PREFIX_PATH ${prefix})
set(MLIR_DIR ${prefix}/lib/cmake/mlir)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET ${triple})
  set(CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN ${prefix})
endforeach()
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -L${prefix}/lib")

set(TT_LLVM_TBLGEN llvm-tblgen-22)
set(TT_MLIR_TBLGEN mlir-tblgen-22)
