tt_library(tt_tools FOLDERS common tt-opt tt-compile tt-run tt-bisect tt-reduce tt-layout tt-lsp
           USES tt_debug)
target_compile_definitions(tt_compiler PUBLIC TT_VERSION="${PROJECT_VERSION}")

# One program, which acts as the tool whose name it was started under.
add_executable(tt-opt main.c)
target_link_libraries(tt-opt PRIVATE tt_tools tt_mlir_static)
set_target_properties(tt-opt PROPERTIES LINKER_LANGUAGE CXX)
if(NOT WIN32)
  # Pass plugins link nothing, and find MLIR's C API in the tool.
  set(whole_c_api LINKER:--whole-archive $<TARGET_FILE:MLIRCAPIIR> $<TARGET_FILE:MLIRCAPIInterfaces>
                  $<TARGET_FILE:MLIRCAPILLVM> LINKER:--no-whole-archive)
  target_link_options(tt-opt PRIVATE "LINKER:--export-dynamic-symbol=mlir*" ${whole_c_api})
  # Loading libraries and relocating would take longer than compiling a small kernel.
  target_link_options(tt-opt PRIVATE -no-pie -static-libstdc++ -static-libgcc -Wl,--as-needed)
endif()
# Windows lets only administrators make symbolic links.
set(other_names tt-compile tt-run tt-bisect tt-reduce tt-layout tt-lsp)
list(TRANSFORM other_names APPEND "${CMAKE_EXECUTABLE_SUFFIX}")
foreach(name IN LISTS other_names)
  add_custom_command(TARGET tt-opt POST_BUILD WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                     COMMAND ${CMAKE_COMMAND} -E create_$<IF:$<BOOL:${WIN32}>,hardlink,symlink>
                             $<TARGET_FILE_NAME:tt-opt> ${name})
endforeach()

# libtt-opt, for include/tt-opt/compile.h. It has an MLIR and an LLVM of its own, so it can share a
# process with any other.
if(NOT SKBUILD AND NOT WIN32)
  add_library(tt-library SHARED ${PROJECT_SOURCE_DIR}/compiler/api.c)
  target_include_directories(tt-library INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tt-library PRIVATE tt_compiler tt_mlir_static)
  set(exports ${PROJECT_SOURCE_DIR}/compiler/exports.map)
  target_link_options(tt-library PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic
                      LINKER:--as-needed ${whole_c_api})
  set_target_properties(tt-library PROPERTIES OUTPUT_NAME tt-opt SOVERSION 0 LINKER_LANGUAGE CXX
                        LINK_DEPENDS ${exports})
  foreach(source examples/compile_two.c test/library/module_in.c)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/${source})
    target_link_libraries(${name} PRIVATE tt-library Threads::Threads)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  endforeach()
  add_custom_target(library-users DEPENDS compile_two module_in)
endif()

if(NOT WIN32)
  add_library(trace-loads MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/trace_loads.c)
  target_include_directories(trace-loads PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(trace-loads PROPERTIES PREFIX "")
endif()

if(TARGET tt_mlir_shared AND NOT TT_SANITIZE)
  add_library(tt-plugin MODULE plugin/plugin.cpp)
  target_link_libraries(tt-plugin PRIVATE tt_compiler tt_mlir_shared)
  target_link_options(tt-plugin PRIVATE -Wl,--no-undefined)
  set_target_properties(tt-plugin PROPERTIES PREFIX "")
endif()

# What `make docs` copies, and a test compares with docs/. The op reference comes with the dialects.
function(describe page source)
  add_executable(describe-${page} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(describe-${page} PRIVATE tt_compiler tt_mlir_static)
  set_target_properties(describe-${page} PROPERTIES LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(OUTPUT ${page}.md COMMAND describe-${page} > ${page}.md DEPENDS describe-${page})
endfunction()
describe(passes describe_passes.c)
describe(dot-instructions describe_dots.c)
add_custom_target(references DEPENDS passes.md dot-instructions.md)

# A wheel holds the program alone, and starts it under each name from a script.
if(SKBUILD)
  install(TARGETS tt-opt RUNTIME DESTINATION tt_opt/bin)
  if(TT_NOTICES)
    install(DIRECTORY ${TT_NOTICES}/ DESTINATION tt_opt/notices FILES_MATCHING PATTERN *.txt)
  endif()
  return()
endif()
include(GNUInstallDirs)
install(TARGETS tt-opt)
list(TRANSFORM other_names PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ OUTPUT_VARIABLE links)
install(FILES ${links} TYPE BIN)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
if(TARGET tt-library)
  install(TARGETS tt-library)
endif()
if(TARGET tt-plugin)
  install(TARGETS tt-plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
