# Chooses the compilers before project() does: clang-22 unless CC or CXX says otherwise, as it
# reads MLIR's headers faster than gcc, and ccache when it is installed. Under pip, CC and CXX
# name whatever built Python, which need not be here.
find_program(TT_CLANG clang-22)
find_program(TT_CLANGXX clang++-22)
if(TT_CLANG AND TT_CLANGXX AND NOT CMAKE_C_COMPILER AND NOT CMAKE_CXX_COMPILER
   AND (SKBUILD OR NOT (DEFINED ENV{CC} OR DEFINED ENV{CXX})))
  set(CMAKE_C_COMPILER ${TT_CLANG})
  set(CMAKE_CXX_COMPILER ${TT_CLANGXX})
endif()

find_program(TT_CCACHE ccache)
if(TT_CCACHE)
  set(CMAKE_C_COMPILER_LAUNCHER ${TT_CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${TT_CCACHE})
endif()
