# Compiler and linker settings for every target.

include(CheckLinkerFlag)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops are generated at run time, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(LAZYFIRE_LIBRARY_DIR "${PROJECT_BINARY_DIR}/lib")

# Without contraction, host scalar arithmetic gives the same bits as kernels and NumPy.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-semantic-interposition
  -fno-plt)
if(LAZYFIRE_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")  # lets ccache reuse precompiled headers
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC would clear each new Array with `rep stos`, which is slow to start. This gives plain stores.
  add_compile_options(-mstringop-strategy=libcall)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # A batch of files uses up the budget for inlining, and even accessors would then stay calls.
  add_compile_options(--param=early-inlining-insns=14 --param=inline-unit-growth=100)
endif()
if(LAZYFIRE_SANITIZE)
  add_compile_options(-fsanitize=${LAZYFIRE_SANITIZE} -fno-omit-frame-pointer -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS LAZYFIRE_EXACT_ALLOCATIONS)
  add_link_options(-fsanitize=${LAZYFIRE_SANITIZE})
  if(LAZYFIRE_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # This check reads the bytes before a function, and a generated one may start its mapping.
    add_compile_options(-fno-sanitize=function)
  endif()
endif()

foreach(linker mold lld)
  check_linker_flag(CXX -fuse-ld=${linker} LAZYFIRE_HAVE_${linker})
  if(LAZYFIRE_HAVE_${linker})
    add_link_options(-fuse-ld=${linker})
    break()
  endif()
endforeach()

# What nearly every file parses. Each target precompiles these.
set(LAZYFIRE_COMMON_HEADERS
  <algorithm> <array> <atomic> <cmath> <complex> <functional> <memory> <mutex> <optional> <span>
  <string> <unordered_map> <variant> <vector> <fmt/core.h>)

# With CMAKE_UNITY_BUILD, compiles the sources under one folder, such as src/ops, a dozen at a time.
function(lazyfire_batch_by_folder target)
  get_target_property(sources ${target} SOURCES)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(REGEX MATCH "^[^/]*/?[^/]*" folder "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH seen_${folder} position)
    list(APPEND seen_${folder} "${source}")
    math(EXPR batch "${position} / 12")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()
