if(CMAKE_CROSSCOMPILING)
  enable_language(C)
  set(INSTALL_GTEST OFF)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

add_executable(darkling_tests)
target_include_directories(darkling_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(darkling_tests PRIVATE darkling_engine GTest::gmock GTest::gtest_main)
# The library does the work, and assertions are slow to optimise.
target_compile_options(darkling_tests PRIVATE -O0)
darkling_add_folders(darkling_tests devices)

if(NOT DARKLING_ENGINE_ONLY)
  darkling_add_folders(darkling_tests base formats vision data train api apps readers support)
  target_link_libraries(darkling_tests PRIVATE darkling_core nlohmann_json::nlohmann_json)
  target_compile_definitions(darkling_tests PRIVATE
    DARKLING_PROGRAM="$<TARGET_FILE:darkling_cli>" DARKLING_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  add_dependencies(darkling_tests darkling_cli)
  # One unit for all of these: GoogleTest's headers take longer than any folder's tests.
  get_target_property(sources darkling_tests SOURCES)
  list(FILTER sources EXCLUDE REGEX "/devices/")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP library)
endif()

if(DARKLING_FUZZER)
  add_executable(darkling_fuzzer fuzz/fuzzer.cpp readers/readers.cpp)
  target_include_directories(darkling_fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(darkling_fuzzer PRIVATE darkling_core darkling_engine)
  target_link_options(darkling_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

gtest_discover_tests(darkling_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
