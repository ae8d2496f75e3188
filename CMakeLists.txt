# Each folder is one static library, and may use only the libraries that its line below names.
cmake_minimum_required(VERSION 3.25)
include(cmake/Compilers.cmake)
project(tt-opt VERSION 0.2.0 LANGUAGES C CXX)

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

# These need no MLIR.
tt_library(tt_utils FOLDERS utils utils/platform utils/platform/${TT_SYSTEM} USES tt_system)
tt_library(tt_gpu FOLDERS gpu USES tt_utils)
tt_library(tt_launch FOLDERS exec/launch USES tt_utils)
tt_library(tt_sim FOLDERS exec/sim USES tt_launch)
tt_library(tt_cuda FOLDERS exec/cuda USES tt_launch)

# MLIR itself is linked last, statically by the tools and dynamically by the plugin.
tt_library(tt_ir FOLDERS ir USES tt_utils)
# Apart, so that a plugin in C can link the vocabulary without C++.
tt_library(tt_ir_bridge FOLDERS ir/bridge USES tt_ir)
add_subdirectory(dialects)
tt_library(tt_analysis FOLDERS analysis USES tt_dialects)
tt_library(tt_passes FOLDERS passes passes/ttir passes/layout passes/dot passes/schedule passes/tma
                             passes/tmem passes/memory
           USES tt_analysis)
tt_library(tt_codegen FOLDERS codegen/emit codegen/lower codegen/backend USES tt_analysis)
tt_library(tt_compiler FOLDERS compiler USES tt_passes tt_codegen)
tt_library(tt_ref FOLDERS exec/ref USES tt_dialects tt_launch)
tt_library(tt_debug FOLDERS debug debug/worker debug/triton debug/reduce debug/layout
           USES tt_compiler tt_ref tt_sim tt_cuda)
tt_count_lines(tt_dialects tt_analysis tt_passes tt_codegen)

add_subdirectory(tools)
add_subdirectory(test)
