# Graphs, plans and devices. Highway includes each kernel file several times, so those stay units of their own.
file(GLOB kernels CONFIGURE_DEPENDS devices/cpu/kernels/*.cpp)
add_library(darkling_engine STATIC ${kernels})
darkling_add_folders(darkling_engine base graph model runtime devices/reference selftest)
darkling_add_folders(darkling_engine devices/cpu devices/cpu/conv devices/cpu/ops devices/cpu/program)
darkling_add_folders(darkling_engine platform platform/${system})
if(DARKLING_ENGINE_ONLY)
  set_source_files_properties(platform/processor.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(darkling_engine PRIVATE platform/absent/processor.cpp)
else()
  target_link_libraries(darkling_engine PRIVATE dep::cpuinfo)
endif()
target_include_directories(darkling_engine PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(darkling_engine PUBLIC dep::fmt Threads::Threads ${CMAKE_DL_LIBS} PRIVATE dep::highway dep::utf8proc)
# Highway compiles the kernels for the compiler's baseline, and on x86 for AVX2 and AVX-512 as well.
target_compile_definitions(darkling_engine PRIVATE HWY_DISABLE_PCLMUL_AES NDEBUG)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(darkling_engine PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR))" HWY_COMPILE_ALL_ATTAINABLE)
  # On Intel's Skylake family, a loop whose jump touches a 32-byte boundary is decoded afresh in every round.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
    "$<$<CXX_COMPILER_ID:GNU>:-Wa$<COMMA>>-mbranches-within-32B-boundaries")
else()
  target_compile_definitions(darkling_engine PRIVATE HWY_COMPILE_ONLY_STATIC
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
  # GCC would load all of a tile's factors first, and spill its sums to make room.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>")
endif()

# What only programs may call.
add_library(darkling_process STATIC platform/${system}/programs/process.cpp)
target_link_libraries(darkling_process PUBLIC darkling_engine)

if(DARKLING_FUZZER)
  # No reader reaches the kernels, and instrumenting them takes minutes.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
endif()

if(DARKLING_ENGINE_ONLY)
  return()
endif()

add_subdirectory(devices/gpu)

# All that runs, scores and exports a model. libdarknet.so links only this, which proves that it needs no trainer.
file(GLOB_RECURSE task_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tasks/*)
list(FILTER task_folders EXCLUDE REGEX "\\.")
add_library(darkling_inference STATIC)
darkling_add_folders(darkling_inference
  formats/arrays formats/darknet formats/int8 formats/json formats/onnx formats/onnx/reader image geometry tasks ${task_folders} track
  data data/augment data/importers data/exporters eval generate
  quantize zoo api)
target_include_directories(darkling_inference PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(darkling_inference PRIVATE darkling_gpu darkling_engine
  dep::json dep::yyjson dep::yaml dep::pugixml dep::zip dep::onnx_proto dep::md dep::curl
  dep::gif dep::heif dep::jpeg dep::png dep::stb dep::tiff dep::webp dep::zlib)
include(${PROJECT_SOURCE_DIR}/web/embed.cmake)
darkling_embed(darkling_inference report.css)
darkling_embed_bytes(darkling_inference darkling_font ${DARKLING_FONT_FILE})
target_compile_definitions(darkling_inference PRIVATE DARKLING_VERSION="${PROJECT_VERSION}")

# With the trainer, for the programs in this tree. What links it sees only the public headers.
add_library(darkling_core STATIC)
darkling_add_folders(darkling_core distributed train train/report api/training)
target_link_libraries(darkling_core PUBLIC darkling_inference PRIVATE darkling_engine dep::zlib)
target_compile_definitions(darkling_core PRIVATE DARKLING_VERSION="${PROJECT_VERSION}")

add_subdirectory(distributed/plugin)
add_subdirectory(video)
add_subdirectory(serve)
add_subdirectory(label)

# All of it, as users link it.
add_library(darkling SHARED $<TARGET_OBJECTS:darkling_core> $<TARGET_OBJECTS:darkling_inference>
  $<TARGET_OBJECTS:darkling_video> $<TARGET_OBJECTS:darkling_server> $<TARGET_OBJECTS:darkling_label>)
add_library(darkling::darkling ALIAS darkling)
target_compile_features(darkling PUBLIC cxx_std_20)
target_include_directories(darkling PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(darkling PRIVATE $<BUILD_INTERFACE:darkling_core> $<BUILD_INTERFACE:darkling_server> $<BUILD_INTERFACE:darkling_video>)
darkling_export_only(darkling ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(darkling PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
