# Finds MLIR 22 and the system libraries, and defines:
#   tt_system       json-c, and what utils/platform needs of the system
#   tt_mlir_static  MLIR and LLVM for the tools, which start eight times faster linked statically
#   tt_mlir_shared  the same for the plugin, which must share them with the mlir-opt that loads it
if(NOT MLIR_DIR AND NOT "$ENV{MLIR_DIR}" STREQUAL "")
  set(MLIR_DIR $ENV{MLIR_DIR})
endif()
find_package(MLIR CONFIG QUIET HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "MLIR 22 was not found. On Debian 12, scripts/install-packages.sh installs it; "
                      "elsewhere, set MLIR_DIR to the lib/cmake/mlir of an install.")
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "${MLIR_DIR} holds MLIR ${LLVM_VERSION}; set MLIR_DIR to an MLIR 22 install")
endif()
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
add_link_options($<$<CXX_COMPILER_ID:GNU>:-B${LLVM_TOOLS_BINARY_DIR}>) # Where lld is.
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

find_library(TT_JSON_C NAMES libjson-c.a json-c REQUIRED)
find_path(TT_JSON_C_HEADERS json-c/json.h REQUIRED)
include_directories(SYSTEM ${TT_JSON_C_HEADERS})
add_library(tt_system INTERFACE)
target_link_libraries(tt_system INTERFACE ${TT_JSON_C})
if(WIN32)
  target_link_libraries(tt_system INTERFACE advapi32 bcrypt shell32)
else()
  find_package(Threads REQUIRED)
  target_link_libraries(tt_system INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
endif()

# Debian's static MLIR archives ask for the shared LLVM. Give them its static components instead.
llvm_map_components_to_libnames(llvm_components NVPTXCodeGen NVPTXDesc NVPTXInfo InstCombine
                                FrontendOpenMP IRReader Linker SupportLSP)
foreach(library IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(type ${library} TYPE)
  get_target_property(uses ${library} INTERFACE_LINK_LIBRARIES)
  if(type STREQUAL STATIC_LIBRARY AND "LLVM" IN_LIST uses)
    list(REMOVE_ITEM uses LLVM)
    set_target_properties(${library} PROPERTIES
                          INTERFACE_LINK_LIBRARIES "${uses};${llvm_components}")
  endif()
endforeach()

# Each shared library adds to start-up, and to what a wheel asks of its system.
function(prefer_archive target name)
  find_library(TT_ARCHIVE_${name} lib${name}.a)
  if(TARGET ${target} AND TT_ARCHIVE_${name})
    get_target_property(uses LLVMSupport INTERFACE_LINK_LIBRARIES)
    list(TRANSFORM uses REPLACE "^${target}$" ${TT_ARCHIVE_${name}})
    set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${uses}")
  endif()
endfunction()
prefer_archive(ZLIB::ZLIB z)
prefer_archive(zstd::libzstd_shared zstd)

# Debian's LLVM names a solver that nothing of ours reaches.
get_target_property(uses LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER uses EXCLUDE REGEX libz3)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${uses}")

set(c_api MLIRCAPIIR MLIRCAPIInterfaces MLIRCAPITransforms MLIRCAPIArith MLIRCAPIMath MLIRCAPISCF
          MLIRCAPIControlFlow MLIRCAPIUB MLIRCAPIGPU MLIRCAPILLVM MLIRCAPINVVM)

add_library(tt_mlir_static INTERFACE)
target_link_libraries(tt_mlir_static INTERFACE ${c_api} MLIRCAPITarget MLIROptLib MLIRSCFToControlFlow
                      MLIRNVVMToLLVM MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation
                      MLIRNVVMToLLVMIRTranslation ${llvm_components})

# The C API exists only as archives, whose targets would bring a second copy of MLIR with them.
if(TARGET MLIR AND TARGET LLVM AND NOT WIN32)
  add_library(tt_mlir_shared INTERFACE)
  foreach(archive IN LISTS c_api)
    target_link_libraries(tt_mlir_shared INTERFACE $<TARGET_FILE:${archive}>)
  endforeach()
  target_link_libraries(tt_mlir_shared INTERFACE MLIR LLVM)
endif()
