if(DARKLING_ENGINE_ONLY)
  set(INSTALL_GTEST OFF)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
  add_library(dep::googletest ALIAS gmock_main)
endif()
include(GoogleTest)

add_executable(darkling_tests)
target_include_directories(darkling_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(darkling_tests PRIVATE darkling_engine dep::googletest)
# The library does the work, and assertions are slow to optimise.
target_compile_options(darkling_tests PRIVATE -O0)
darkling_add_folders(darkling_tests devices runtime)

if(NOT DARKLING_ENGINE_ONLY)
  darkling_add_folders(darkling_tests base platform formats image geometry tasks track data eval quantize zoo distributed train
    api video http serve apps apps/${system} readers support)
  # The headers of Windows would fill the unit with macros.
  set_source_files_properties(support/http_client.cpp apps/windows/program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # Wine has no GPU's libraries.
  if(TARGET dep::opencl AND NOT WIN32)
    darkling_add_folders(darkling_tests devices/gpu)
  endif()
  if(EXISTS ${DARKLING_CUDA_INCLUDE_DIR}/cudnn.h AND NOT WIN32)
    darkling_add_folders(darkling_tests devices/gpu/cuda)
    add_subdirectory(devices/gpu/stand_ins)
  elseif(NOT WIN32)
    message(WARNING "The CUDA toolkit or cuDNN was not found, so the CUDA driver is not tested")
  endif()
  target_link_libraries(darkling_tests PRIVATE darkling_core darkling_gpu darkling_video darkling_server dep::boost dep::json dep::zip)
  target_compile_definitions(darkling_tests PRIVATE
    DARKLING_PROGRAM="$<TARGET_FILE:darkling_cli>" DARKLING_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  add_dependencies(darkling_tests darkling_cli)
  add_executable(darkling_overlap system/overlap.cpp)
  target_link_libraries(darkling_overlap PRIVATE darkling_core darkling_engine)
  # One unit for all of these: GoogleTest's headers take longer than any folder's tests.
  get_target_property(sources darkling_tests SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(devices|runtime)/")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP library)
  get_target_property(sources darkling_tests SOURCES)
  list(FILTER sources INCLUDE REGEX "/(devices|runtime)/")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP devices)
endif()

if(DARKLING_FUZZER)
  add_executable(darkling_fuzzer fuzz/fuzzer.cpp readers/readers.cpp)
  target_include_directories(darkling_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(darkling_fuzzer PRIVATE darkling_core darkling_engine)
  target_compile_definitions(darkling_fuzzer PRIVATE DARKLING_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_link_options(darkling_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# Wine is slow to start, so there they run in one process.
if(NOT WIN32)
  gtest_discover_tests(darkling_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endif()
