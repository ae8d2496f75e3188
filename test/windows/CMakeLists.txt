add_executable(stand-in EXCLUDE_FROM_ALL stand_in.c
               ../../codegen/backend/toolkit.c ../../codegen/backend/toolkit_folders.c)
target_link_libraries(stand-in PRIVATE tt_gpu)
set_target_properties(stand-in PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
