# Graphs, plans and devices. Highway includes each kernel file several times, so those stay units of their own.
file(GLOB kernels CONFIGURE_DEPENDS devices/cpu/kernels/*.cpp)
add_library(darkling_engine STATIC ${kernels})
darkling_add_folders(darkling_engine base graph plan devices/reference devices/cpu)
target_include_directories(darkling_engine PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(darkling_engine SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
target_link_libraries(darkling_engine PUBLIC fmt::fmt Threads::Threads)
# Highway compiles the kernels for the compiler's baseline, and on x86 for AVX2 and AVX-512 as well.
target_compile_definitions(darkling_engine PRIVATE HWY_DISABLE_PCLMUL_AES NDEBUG)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(darkling_engine PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR))" HWY_COMPILE_ALL_ATTAINABLE)
else()
  target_compile_definitions(darkling_engine PRIVATE HWY_COMPILE_ONLY_STATIC
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endif()

if(DARKLING_ENGINE_ONLY)
  return()
endif()

# Programs that link this see only the public headers.
add_library(darkling STATIC)
darkling_add_folders(darkling formats vision data train api)
add_library(darkling::darkling ALIAS darkling)
target_compile_features(darkling PUBLIC cxx_std_20)
target_include_directories(darkling PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(darkling PRIVATE
  darkling_engine nlohmann_json::nlohmann_json yaml-cpp ZLIB::ZLIB JPEG::JPEG PNG::PNG TIFF::TIFF
  PkgConfig::WEBP PkgConfig::EXIF PkgConfig::STB)
target_compile_definitions(darkling PRIVATE DARKLING_FONT="${DARKLING_FONT}" DARKLING_VERSION="${PROJECT_VERSION}")
