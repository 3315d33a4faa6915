# Finds the system libraries. A missing one stops the build with the name of its package.

function(lazyfire_require found what package)
  if(NOT found)
    message(FATAL_ERROR "lazyfire needs ${what}. On Debian or Ubuntu:\n  apt install ${package}")
  endif()
endfunction()

# Sets the cache variable `result` to what a command prints, unless it is set already.
function(lazyfire_ask result)
  if(NOT ${result})
    execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE
                    ERROR_QUIET)
    set(${result} "${answer}" CACHE STRING "" FORCE)
    mark_as_advanced(${result})
  endif()
endfunction()

find_package(Threads REQUIRED)

find_package(fmt 9 CONFIG QUIET)
lazyfire_require("${fmt_FOUND}" "fmt 9 or later" libfmt-dev)

find_path(LAZYFIRE_XXHASH_INCLUDE xxhash.h)
lazyfire_require("${LAZYFIRE_XXHASH_INCLUDE}" xxHash libxxhash-dev)

# For code that includes headers from src/: the library, the Python module, tests and benchmarks.
add_library(lazyfire_internals INTERFACE)
target_include_directories(lazyfire_internals INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_include_directories(lazyfire_internals SYSTEM INTERFACE "${LAZYFIRE_XXHASH_INCLUDE}")
target_link_libraries(lazyfire_internals INTERFACE fmt::fmt)

find_path(LAZYFIRE_HIGHWAY_INCLUDE hwy/contrib/sort/vqsort.h)
find_library(LAZYFIRE_HIGHWAY_LIBRARY hwy)
find_library(LAZYFIRE_HIGHWAY_CONTRIB_LIBRARY hwy_contrib)
lazyfire_require("${LAZYFIRE_HIGHWAY_INCLUDE}" Highway libhwy-dev)
lazyfire_require("${LAZYFIRE_HIGHWAY_CONTRIB_LIBRARY}" Highway libhwy-dev)
add_library(lazyfire_highway INTERFACE)
target_include_directories(lazyfire_highway SYSTEM INTERFACE "${LAZYFIRE_HIGHWAY_INCLUDE}")
target_link_libraries(lazyfire_highway INTERFACE
  "${LAZYFIRE_HIGHWAY_CONTRIB_LIBRARY}" "${LAZYFIRE_HIGHWAY_LIBRARY}")

# Kernels find SLEEF's functions by name at run time, so the linker must keep it although
# nothing may refer to it.
find_library(LAZYFIRE_SLEEF_LIBRARY sleef)
lazyfire_require("${LAZYFIRE_SLEEF_LIBRARY}" SLEEF libsleef-dev)
add_library(lazyfire_sleef INTERFACE)
target_link_libraries(lazyfire_sleef INTERFACE
  -Wl,--push-state,--no-as-needed "${LAZYFIRE_SLEEF_LIBRARY}" -Wl,--pop-state)

find_program(LAZYFIRE_LLVM_CONFIG NAMES llvm-config-19 llvm-config-22 llvm-config-21 llvm-config-20
  llvm-config-18 llvm-config-17 llvm-config-16 llvm-config-15 llvm-config)
set(llvm_config "${LAZYFIRE_LLVM_CONFIG}" --link-static)
lazyfire_ask(LAZYFIRE_LLVM_VERSION ${llvm_config} --version)
lazyfire_ask(LAZYFIRE_LLVM_INCLUDE ${llvm_config} --includedir)
lazyfire_ask(LAZYFIRE_LLVM_LIBRARIES ${llvm_config} --libfiles orcjit passes irreader native)
lazyfire_ask(LAZYFIRE_LLVM_SYSTEM_LIBRARIES ${llvm_config} --system-libs support)
if(LAZYFIRE_LLVM_VERSION VERSION_LESS 15 OR NOT LAZYFIRE_LLVM_LIBRARIES)
  foreach(stale CONFIG VERSION INCLUDE LIBRARIES SYSTEM_LIBRARIES)
    unset(LAZYFIRE_LLVM_${stale} CACHE)
  endforeach()
  lazyfire_require(FALSE "the static libraries of LLVM 15 or later"
                   "llvm-19-dev libzstd-dev zlib1g-dev")
endif()
separate_arguments(llvm_libraries UNIX_COMMAND
  "${LAZYFIRE_LLVM_LIBRARIES} ${LAZYFIRE_LLVM_SYSTEM_LIBRARIES}")
list(FILTER llvm_libraries EXCLUDE REGEX "z3|xml2")  # only for parts of LLVM that are left out
add_library(lazyfire_llvm INTERFACE)
target_include_directories(lazyfire_llvm SYSTEM INTERFACE "${LAZYFIRE_LLVM_INCLUDE}")
target_link_libraries(lazyfire_llvm INTERFACE ${llvm_libraries})

if(LAZYFIRE_PYTHON)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
  lazyfire_require("${Python_FOUND}" "Python 3.11 or later, with its headers" python3-dev)
elseif(LAZYFIRE_TESTS OR NOT LAZYFIRE_SYSTEM_OPENBLAS)
  find_package(Python QUIET COMPONENTS Interpreter)
endif()
