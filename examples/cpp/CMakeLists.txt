# A project of its own, which finds an installed lazyfire:
#   cmake -S examples/cpp -B build/examples -DCMAKE_PREFIX_PATH=<where lazyfire is installed>
cmake_minimum_required(VERSION 3.22)
project(lazyfire_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(lazyfire 0.1 REQUIRED)
endif()

foreach(example heat kmeans logistic_regression spectral)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE lazyfire::lazyfire)
endforeach()
