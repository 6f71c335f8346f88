# Makes the target dep::onnx_proto: the classes that protoc generates from onnx.proto, on protobuf's lite runtime.
# That runtime keeps no registry of messages, so it can share a process with PyTorch's or ONNX Runtime's copy of them.
darkling_find_with_pkg_config(PROTOBUF protobuf-lite>=3.12)
# The generated code needs the runtime of the same version, so no protoc on the PATH will do.
find_program(system_protoc protoc PATHS ${PROTOBUF_PREFIX}/bin NO_DEFAULT_PATH NO_CACHE)
if(system_protoc)
  set(usable_protobuf PkgConfig::PROTOBUF)
endif()
set(options -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG")
set(DARKLING_PROTOC "" CACHE FILEPATH "A protoc of the pinned version, which a cross build needs and any other is spared")
if(DARKLING_PROTOC)
  darkling_library(protobuf HEADERS src/google ARCHIVES protobuf-lite ONLY libprotobuf-lite OPTIONS ${options})
  set(protoc ${DARKLING_PROTOC})
else()
  darkling_library(protobuf TARGETS ${usable_protobuf} ARCHIVES protobuf-lite OPTIONS ${options})
  find_program(protoc protoc PATHS ${DARKLING_FETCHED}/bin ${PROTOBUF_PREFIX}/bin NO_DEFAULT_PATH NO_CACHE REQUIRED)
endif()

find_path(ONNX_INCLUDE_DIR onnx/onnx.proto)
darkling_library(onnx INCLUDE ${ONNX_INCLUDE_DIR} HEADERS onnx/onnx.proto INTO onnx)
find_path(onnx_schemas onnx.proto PATHS ${DARKLING_FETCHED}/include/onnx ${ONNX_INCLUDE_DIR}/onnx NO_DEFAULT_PATH NO_CACHE)

# Generated while configuring, since the lint needs the header and builds nothing. Unchanged files keep their times.
set(generated ${PROJECT_BINARY_DIR}/generated/onnx)
file(MAKE_DIRECTORY ${generated}/new)
darkling_run_in(${onnx_schemas} ${protoc} --cpp_out=lite:${generated}/new onnx.proto)
foreach(file onnx.pb.h onnx.pb.cc)
  file(COPY_FILE ${generated}/new/${file} ${generated}/${file} ONLY_IF_DIFFERENT)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protoc} ${onnx_schemas}/onnx.proto)

add_library(darkling_onnx_proto STATIC ${generated}/onnx.pb.cc)
add_library(dep::onnx_proto ALIAS darkling_onnx_proto)
set_target_properties(darkling_onnx_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(darkling_onnx_proto PRIVATE -w)
target_include_directories(darkling_onnx_proto SYSTEM PUBLIC ${generated})
target_link_libraries(darkling_onnx_proto PUBLIC dep::protobuf)
