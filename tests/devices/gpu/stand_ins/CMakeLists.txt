# One library under the names of all of NVIDIA's. tests/system/test_cuda_stand_ins.py puts it in their place.
add_library(darkling_stand_ins SHARED kernels.cpp)
darkling_add_folders(darkling_stand_ins .)
set_source_files_properties(kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-w;-fno-strict-aliasing;-fsanitize=alignment;-fsanitize-undefined-trap-on-error;-fvisibility=hidden")
set_target_properties(darkling_stand_ins PROPERTIES
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
target_compile_options(darkling_stand_ins PRIVATE -O1)
target_include_directories(darkling_stand_ins SYSTEM PRIVATE ${DARKLING_CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})

# The kernels' own source, as NVRTC gets it, and a table of their names.
set(folder ${PROJECT_SOURCE_DIR}/src/devices/gpu/kernels)
get_target_property(names darkling_gpu KERNEL_FILES)
foreach(name cuda_prelude ${names})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name}.cl)
  string(APPEND includes "#include \"${folder}/${name}.cl\"\n")
  file(STRINGS ${folder}/${name}.cl lines REGEX "^KERNEL void ")
  string(REGEX MATCHALL "KERNEL void [a-z0-9_]+" kernels "${lines}")
  foreach(kernel ${kernels})
    string(REPLACE "KERNEL void " "" kernel ${kernel})
    string(APPEND table "{\"${kernel}\", binder_of(source::${kernel})},\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT kernel_source.inc CONTENT "${includes}")
file(CONFIGURE OUTPUT kernel_table.inc CONTENT "${table}")

foreach(name cuda.so.1 nvrtc.so.13 nvrtc.so.12 cublas.so.13 curand.so.10 cudnn.so.9 nccl.so.2)
  add_custom_command(TARGET darkling_stand_ins POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    $<TARGET_FILE_NAME:darkling_stand_ins> $<TARGET_FILE_DIR:darkling_stand_ins>/lib${name})
endforeach()
