# Compiler and linker flags for every target.
option(TT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TT_COVERAGE "Count the lines of dialects/ and passes/ that run" OFF)
option(TT_FUZZ "With TT_SANITIZE, instrument for libFuzzer and build test/fuzz" OFF)
option(TT_WERROR "Treat warnings as errors" ON)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# A library's objects need the generated headers of those below it, but not their archives.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra $<$<BOOL:${TT_WERROR}>:-Werror>
                    -ffunction-sections -fdata-sections)
# C leaves out fields that are zero, and must round exactly where it is written to.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wno-missing-field-initializers;-ffp-contract=off>")
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
add_link_options(-fuse-ld=lld)

# TT_SYSTEM is the folder of utils/platform. A Windows program cannot grow its own stack, so it gets
# from the linker what prepare_process() asks of Linux.
math(EXPR stack_bytes "120 << 20")
if(NOT WIN32)
  set(TT_SYSTEM posix)
  add_compile_definitions(_GNU_SOURCE)
  add_link_options(-Wl,--gc-sections)
elseif(MINGW)
  set(TT_SYSTEM win32)
  # Without its POSIX names, MinGW is closer to Microsoft's headers.
  add_compile_definitions(_WIN32_WINNT=0x0A00 __USE_MINGW_ANSI_STDIO $<$<COMPILE_LANGUAGE:C>:NO_OLDNAMES>)
  add_link_options(-Wl,--gc-sections LINKER:--stack,${stack_bytes})
else()
  set(TT_SYSTEM win32)
  add_compile_definitions(_WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS _USE_MATH_DEFINES)
  add_link_options(LINKER:/OPT:REF LINKER:/STACK:${stack_bytes})
endif()

# The C++ only forwards, so optimizing it harder or describing it would buy only build time.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-O2;-g>" $<$<COMPILE_LANGUAGE:CXX>:-O1>)
endif()

# gcc takes a partly filled array for an uninitialized one whenever it is passed on, and doubts the
# optionals in generated parsers.
add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# Only C is instrumented: LLVM's inline allocators poison memory under ASan, and the installed,
# uninstrumented copies of the same functions do not clear it.
if(TT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers};-O1;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
  if(TT_FUZZ)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
  endif()
endif()

# Counters are mapped to their file, so that crashes are counted too.
function(tt_count_lines)
  if(TT_COVERAGE)
    foreach(library IN LISTS ARGN)
      target_compile_options(${library} PRIVATE -fprofile-instr-generate -fcoverage-mapping
                             -fprofile-continuous)
      target_link_options(${library} INTERFACE -fprofile-instr-generate -fprofile-continuous)
    endforeach()
  endif()
endfunction()
