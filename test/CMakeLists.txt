# Each test/unit/NAME_test.c becomes build/test/unit/NAME_test. lit runs these and test/lit.

# A unit test links only the libraries whose headers it includes, which keeps most links short.
function(tt_unit_test_libraries source result)
  file(READ ${source} text)
  string(REGEX MATCHALL "test/unit/[a-z_]+\\.h" helpers "${text}")
  foreach(helper IN LISTS helpers)
    file(READ ${PROJECT_SOURCE_DIR}/${helper} helper_text)
    string(APPEND text "${helper_text}")
  endforeach()
  set(libraries tt_utils)
  foreach(folder gpu ir dialects analysis passes codegen compiler exec/launch exec/sim exec/cuda
                 exec/ref debug tools)
    if(text MATCHES "#include \"${folder}/")
      cmake_path(GET folder FILENAME name)
      list(APPEND libraries tt_${name})
    endif()
  endforeach()
  if(text MATCHES "#include \"(ir|dialects|analysis|passes|codegen|compiler|exec/ref|debug|tools)/")
    list(APPEND libraries tt_ir_bridge tt_mlir_static)
  endif()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

add_custom_target(unit-tests)
add_custom_target(unit-tests-without-mlir)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_sources)
  cmake_path(GET source STEM name)
  tt_unit_test_libraries(${source} libraries)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${libraries})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit)
  add_dependencies(unit-tests ${name})
  if(NOT tt_mlir_static IN_LIST libraries)
    add_dependencies(unit-tests-without-mlir ${name})
  endif()
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# Takes the place of NVIDIA's driver when build/test/mock is on LD_LIBRARY_PATH.
add_library(mock_cuda MODULE EXCLUDE_FROM_ALL mock/cuda_driver.c)
target_link_libraries(mock_cuda PRIVATE tt_sim)
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
add_dependencies(driver_test mock_cuda)

# Windows looks for the driver beside a program. Pass plugins and fuzzers are not built there.
if(WIN32)
  set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME nvcuda PREFIX "" SUFFIX .dll
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/unit
                        WINDOWS_EXPORT_ALL_SYMBOLS ON)
  add_subdirectory(windows)
  return()
endif()

# Never built. It gives clang-tidy and editors the flags of the files that only Windows has.
file(GLOB windows_sources CONFIGURE_DEPENDS ../utils/platform/win32/*.c windows/*.c)
add_library(windows-sources OBJECT EXCLUDE_FROM_ALL ${windows_sources})
target_compile_options(windows-sources PRIVATE --target=x86_64-w64-mingw32 -D_WIN32_WINNT=0x0A00)
set_target_properties(windows-sources PROPERTIES POSITION_INDEPENDENT_CODE OFF)

# Passes with planted faults. Of tt_ir they take only what rests on MLIR's C API.
add_library(faults MODULE EXCLUDE_FROM_ALL plugin/faults.c)
target_link_libraries(faults PRIVATE tt_ir)
set_target_properties(faults PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugin)
add_dependencies(unit-tests faults)

# Each test/fuzz/NAME_fuzzer.c becomes build/test/fuzz/NAME_fuzzer; scripts/fuzz.sh runs one. Without
# TT_FUZZ they are only compiled, so that they keep up with the code.
file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz/*_fuzzer.c)
add_library(fuzzer-objects OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources} fuzz/mutator.c)
add_dependencies(fuzzer-objects tt_dialects)
add_dependencies(unit-tests fuzzer-objects)
if(TT_FUZZ)
  foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source} fuzz/mutator.c)
    target_link_libraries(${name} PRIVATE tt_tools tt_mlir_static -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
  endforeach()
endif()
