# TableGen writes the C++ classes, and dialects/generator the C accessors, from the same records.
find_program(TT_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(TT_LLVM_TBLGEN llvm-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mlir_includes)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tt ${CMAKE_CURRENT_BINARY_DIR}/ttg
                    ${CMAKE_CURRENT_BINARY_DIR}/ttng ${CMAKE_CURRENT_BINARY_DIR}/nvws
                    ${CMAKE_CURRENT_BINARY_DIR}/nvg)

set(generated)
macro(run_tablegen tool input output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${path} DEPENDS ${input} DEPFILE ${path}.d
                     COMMAND ${tool} ${ARGN} -I${PROJECT_SOURCE_DIR} ${mlir_includes}
                             ${CMAKE_CURRENT_SOURCE_DIR}/${input} --write-if-changed
                             -o ${path} -d ${path}.d)
  list(APPEND generated ${path})
endmacro()

# Writes STEM.h.inc and STEM.cpp.inc for one kind of definition: dialect, op, enum, typedef, attrdef.
macro(generate_classes input stem kind)
  run_tablegen(${TT_MLIR_TBLGEN} ${input} ${stem}.h.inc -gen-${kind}-decls ${ARGN})
  run_tablegen(${TT_MLIR_TBLGEN} ${input} ${stem}.cpp.inc -gen-${kind}-defs ${ARGN})
endmacro()

generate_classes(tt/TTDialect.td tt/TTDialect dialect -dialect=tt)
generate_classes(tt/TTDialect.td tt/TTEnums enum)
generate_classes(tt/TTDialect.td tt/TTTypes typedef -typedefs-dialect=tt)
generate_classes(tt/TTOps.td tt/TTOps op)
generate_classes(ttg/TTGDialect.td ttg/TTGDialect dialect -dialect=ttg)
generate_classes(ttg/TTGDialect.td ttg/TTGTypes typedef -typedefs-dialect=ttg)
generate_classes(ttg/TTGOps.td ttg/TTGOps op)
generate_classes(ttg/TTGLayouts.td ttg/TTGLayouts attrdef -attrdefs-dialect=ttg)
generate_classes(ttng/TTNGDialect.td ttng/TTNGDialect dialect -dialect=ttng)
generate_classes(ttng/TTNGDialect.td ttng/TTNGLayouts attrdef -attrdefs-dialect=ttng)
generate_classes(ttng/TTNGOps.td ttng/TTNGOps op)
generate_classes(nvws/NVWSOps.td nvws/NVWSDialect dialect -dialect=nvws)
generate_classes(nvws/NVWSOps.td nvws/NVWSTypes typedef -typedefs-dialect=nvws)
generate_classes(nvws/NVWSOps.td nvws/NVWSAttrs attrdef -attrdefs-dialect=nvws)
generate_classes(nvws/NVWSOps.td nvws/NVWSOps op)
generate_classes(nvg/NVGOps.td nvg/NVGDialect dialect -dialect=nvg)
generate_classes(nvg/NVGOps.td nvg/NVGOps op)
run_tablegen(${TT_LLVM_TBLGEN} AllOps.td records.json --dump-json)

# Built from sources rather than tt_utils, so that other changes there regenerate nothing.
file(GLOB generator_sources CONFIGURE_DEPENDS generator/*.c)
add_executable(generate-ops ${generator_sources} ../utils/arena.c ../utils/text.c ../utils/vec.c)
target_link_libraries(generate-ops PRIVATE tt_system)
set_target_properties(generate-ops PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(output ops.h.inc ops.c.inc effects.c.inc ops.md)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${path} DEPENDS generate-ops ${CMAKE_CURRENT_BINARY_DIR}/records.json
                     COMMAND generate-ops records.json ${output} > ${path}.new
                     COMMAND ${CMAKE_COMMAND} -E copy_if_different ${path}.new ${path})
  list(APPEND generated ${path})
endforeach()

tt_library(tt_dialects FOLDERS . reader tt ttg ttng nvws nvg SOURCES ${generated}
           USES tt_gpu tt_ir_bridge)
# TableGen's C++ names parameters that it does not use.
target_compile_options(tt_dialects PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-unused-parameter>)
# Like C, it leaves out the fields of a C struct that are zero.
set_source_files_properties(ttg/layouts.cpp ttng/dialect.cpp
                            PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
