cmake_minimum_required(VERSION 3.22)

find_program(LAZYFIRE_CCACHE ccache)
if(LAZYFIRE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # The base directory lets copies of the source share results, and without the sloppiness ccache
  # declines every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR}"
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    "${LAZYFIRE_CCACHE}")
endif()

project(lazyfire VERSION 0.2.0 LANGUAGES CXX)

option(LAZYFIRE_PYTHON "Build the Python module" OFF)
option(LAZYFIRE_TESTS "Build the C++ tests" OFF)
option(LAZYFIRE_BENCHMARKS "Build the C++ benchmarks" OFF)
option(LAZYFIRE_EXAMPLES "Build the C++ examples" OFF)
option(LAZYFIRE_SYSTEM_OPENBLAS "Use the system's OpenBLAS instead of a private copy" OFF)
option(LAZYFIRE_WERROR "Treat compiler warnings as errors" OFF)
set(LAZYFIRE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
set(LAZYFIRE_COLD_OPTIMIZATION -O1 CACHE STRING "Optimisation flag for function bindings")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/OpenBLAS.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(lazyfire_objects OBJECT ${sources})
lazyfire_batch_by_folder(lazyfire_objects)
target_compile_definitions(lazyfire_objects PRIVATE
  LAZYFIRE_VERSION="${PROJECT_VERSION}" XXH_INLINE_ALL)
target_precompile_headers(lazyfire_objects PRIVATE ${LAZYFIRE_COMMON_HEADERS})
target_link_libraries(lazyfire_objects PUBLIC
  lazyfire_internals lazyfire_llvm lazyfire_sleef lazyfire_highway Threads::Threads ${CMAKE_DL_LIBS})

# Two copies of LLVM that see each other's symbols abort, so a library exports only what a map lists.
function(lazyfire_add_library target map)
  add_library(${target} SHARED ${ARGN})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${target} PRIVATE lazyfire_objects)
  set(exports "${PROJECT_SOURCE_DIR}/cmake/${map}")
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${exports},--exclude-libs,ALL,-Bsymbolic-functions"
    "LINKER:--gc-sections,--as-needed,-z,nodelete")
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS "${exports}" LIBRARY_OUTPUT_DIRECTORY "${LAZYFIRE_LIBRARY_DIR}")
endfunction()

lazyfire_add_library(lazyfire exports.map)
add_library(lazyfire::lazyfire ALIAS lazyfire)

# The same code with its internals exported, for tests and benchmarks.
lazyfire_add_library(lazyfire_exposed test_exports.map EXCLUDE_FROM_ALL)
target_link_libraries(lazyfire_exposed INTERFACE lazyfire_internals)

if(LAZYFIRE_PYTHON)
  add_subdirectory(python)
endif()
if(LAZYFIRE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
if(LAZYFIRE_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(LAZYFIRE_EXAMPLES)
  add_subdirectory(examples/cpp)
endif()

include(cmake/Install.cmake)
