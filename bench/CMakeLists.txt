find_package(benchmark CONFIG QUIET)
lazyfire_require("${benchmark_FOUND}" "Google Benchmark" libbenchmark-dev)

add_executable(lazyfire_bench products.cpp)
target_link_libraries(lazyfire_bench PRIVATE lazyfire_exposed benchmark::benchmark)
