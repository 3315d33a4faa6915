# A Python extension that takes and returns lazyfire's arrays, built against the installed wheel:
#   cmake -S examples/extension -B build/extension -Dlazyfire_DIR=$(python -m lazyfire cmake-dir) \
#     -Dpybind11_DIR=$(python -m pybind11 --cmakedir)
cmake_minimum_required(VERSION 3.22)
project(filters LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
find_package(lazyfire REQUIRED)

pybind11_add_module(filters NO_EXTRAS filters.cpp)
target_link_libraries(filters PRIVATE lazyfire::lazyfire)
