# The programs behind the figures of docs/performance.md.
add_custom_target(benchmarks)

function(darkling_benchmark name)
  add_executable(${name}_benchmark ${name}.cpp)
  target_link_libraries(${name}_benchmark PRIVATE darkling_core darkling_engine ${ARGN})
  add_dependencies(benchmarks ${name}_benchmark)
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
darkling_benchmark(gemm PkgConfig::OPENBLAS)
darkling_benchmark(scaling)
darkling_benchmark(coverage)
darkling_benchmark(host_cost)

add_library(detect_timer MODULE detect_timer.cpp)
target_link_libraries(detect_timer PRIVATE darkling_core darkling_engine)
add_dependencies(benchmarks detect_timer programs)
