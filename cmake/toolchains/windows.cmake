# For Windows itself, from the packages that scripts/build-wheel.sh puts in TT_TARGET_ROOT.
# conda-forge's MLIR has Microsoft's ABI, and our C has __int128, so the compiler is clang with
# Visual Studio's headers.
set(prefix $ENV{TT_TARGET_ROOT}/env/Library)

set(CMAKE_C_COMPILER ${prefix}/bin/clang.exe)
set(CMAKE_CXX_COMPILER ${prefix}/bin/clang.exe)
set(CMAKE_RC_COMPILER ${prefix}/bin/llvm-rc.exe)
set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
set(CMAKE_PREFIX_PATH ${prefix} $ENV{TT_TARGET_ROOT}/vcpkg/x64-windows-static-md)

# Microsoft's runtime cannot divide 128-bit integers.
file(GLOB_RECURSE builtins $ENV{TT_TARGET_ROOT}/env/clang_rt.builtins-x86_64.lib)
list(POP_FRONT builtins first)
set(CMAKE_EXE_LINKER_FLAGS_INIT "\"${first}\"")
