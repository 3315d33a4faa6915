# OpenBLAS is opened on first use, not linked. This file decides which one, and sets
# LAZYFIRE_OPENBLAS_FILES (what to install beside the library).

if(LAZYFIRE_SYSTEM_OPENBLAS)
  find_library(LAZYFIRE_SYSTEM_OPENBLAS_LIBRARY openblas)
  lazyfire_require("${LAZYFIRE_SYSTEM_OPENBLAS_LIBRARY}" OpenBLAS libopenblas-dev)
  set_source_files_properties(src/backend/cpu/lib/openblas.cpp PROPERTIES
    COMPILE_DEFINITIONS LAZYFIRE_SYSTEM_OPENBLAS SKIP_PRECOMPILE_HEADERS ON)
  return()
endif()

lazyfire_ask(LAZYFIRE_OPENBLAS_PACKAGE "${Python_EXECUTABLE}" -c
  "import importlib.util as u\nprint(u.find_spec('scipy_openblas32').submodule_search_locations[0])")
set(original "${LAZYFIRE_OPENBLAS_PACKAGE}/lib/libscipy_openblas.so")
if(NOT EXISTS "${original}")
  unset(LAZYFIRE_OPENBLAS_PACKAGE CACHE)
  message(FATAL_ERROR "lazyfire needs OpenBLAS. Either take a private, current copy:\n"
    "  ${Python_EXECUTABLE} -m pip install scipy-openblas32\n"
    "or use the system's, with -DLAZYFIRE_SYSTEM_OPENBLAS=ON and:\n  apt install libopenblas-dev")
endif()

# Under a name of its own, tools that set the threads of every OpenBLAS leave it alone.
set(LAZYFIRE_OPENBLAS_FILES "${LAZYFIRE_LIBRARY_DIR}/liblazyfire_blas.so")
configure_file("${original}" "${LAZYFIRE_OPENBLAS_FILES}" COPYONLY)

file(GLOB fortran_runtime "${LAZYFIRE_OPENBLAS_PACKAGE}/lib/lib*.so.*")
foreach(file IN LISTS fortran_runtime)
  cmake_path(GET file FILENAME name)
  configure_file("${file}" "${LAZYFIRE_LIBRARY_DIR}/${name}" COPYONLY)
  list(APPEND LAZYFIRE_OPENBLAS_FILES "${LAZYFIRE_LIBRARY_DIR}/${name}")
endforeach()
