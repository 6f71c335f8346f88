add_executable(darkling_cli)
darkling_add_folders(darkling_cli .)
set_target_properties(darkling_cli PROPERTIES OUTPUT_NAME darkling)
target_link_libraries(darkling_cli PRIVATE darkling_core darkling_video darkling_server darkling_label darkling_process dep::cli11 dep::fmt dep::json Threads::Threads)
darkling_make_program(darkling_cli)
# The work is done in the library, and optimising the argument parser takes long.
target_compile_options(darkling_cli PRIVATE -O0)
