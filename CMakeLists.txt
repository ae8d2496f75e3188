# Each folder is one static library, and may use only the libraries that its line below names.
cmake_minimum_required(VERSION 3.25)
include(cmake/Compilers.cmake)
project(tt-opt VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

# These need neither MLIR nor the compiler: the linker takes from tt_utils only what they call.
tt_library(tt_utils FOLDERS utils utils/platform USES tt_system)
tt_library(tt_launch FOLDERS exec/launch USES tt_utils)
tt_library(tt_sim FOLDERS exec/sim USES tt_launch)
tt_library(tt_cuda FOLDERS exec/cuda USES tt_launch)

# MLIR itself is linked last, statically by the tools and dynamically by the plugin.
tt_library(tt_bridge FOLDERS utils/bridge USES tt_utils)
add_subdirectory(dialects)
tt_library(tt_passes FOLDERS passes passes/analysis passes/ttir passes/gpu passes/lower
           USES tt_dialects)
tt_library(tt_ref FOLDERS exec/ref USES tt_dialects tt_launch)
tt_count_lines(tt_dialects tt_passes)

add_subdirectory(tools)
add_subdirectory(test)
