# Darknet's program and libraries, over the public API and the rules of src/image and src/tasks.
add_library(darknet_common STATIC)
darkling_add_folders(darknet_common common)
target_include_directories(darknet_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(darknet_common PUBLIC darkling_inference darkling_engine dep::fmt PRIVATE dep::json)

add_executable(darknet)
darkling_add_folders(darknet program)
target_link_libraries(darknet PRIVATE darknet_common darkling_core darkling_video darkling_server darkling_process Threads::Threads)
darkling_make_program(darknet)
target_compile_options(darknet PRIVATE -O1)

# The forks give one name different meanings, so each has a library of its own.
foreach(fork alexeyab original)
  add_library(darknet_${fork} SHARED library/networks.cpp library/boxes.cpp library/images.cpp library/${fork}/own.cpp)
  target_include_directories(darknet_${fork} PUBLIC library/${fork})
  target_link_libraries(darknet_${fork} PRIVATE darknet_common)
  target_link_options(darknet_${fork} PRIVATE LINKER:--exclude-libs,ALL)
  darkling_export_only(darknet_${fork} ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
  target_compile_options(darknet_${fork} PRIVATE -O1)
  set_target_properties(darknet_${fork} PROPERTIES OUTPUT_NAME darknet UNITY_BUILD ON)
endforeach()
set(folder ${PROJECT_BINARY_DIR}/lib/original)
set_target_properties(darknet_original PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} ARCHIVE_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})

add_custom_target(programs DEPENDS darkling_cli darknet darknet_alexeyab darknet_original)
