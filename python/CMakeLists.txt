# The extension module. After a build, <build>/python is a directory to put on PYTHONPATH.

lazyfire_ask(LAZYFIRE_PYBIND11_INCLUDE "${Python_EXECUTABLE}" -c
  "import pybind11\nassert pybind11.version_info[0] >= 3\nprint(pybind11.get_include())")
lazyfire_ask(LAZYFIRE_NUMPY_INCLUDE "${Python_EXECUTABLE}" -c
  "import numpy\nassert numpy.lib.NumpyVersion(numpy.__version__) >= '2.1.0'\nprint(numpy.get_include())")
if(NOT LAZYFIRE_PYBIND11_INCLUDE OR NOT LAZYFIRE_NUMPY_INCLUDE)
  message(FATAL_ERROR "The Python module needs pybind11 3 and NumPy 2.1:\n"
    "  ${Python_EXECUTABLE} -m pip install 'pybind11>=3' 'numpy>=2.1'")
endif()

# pip builds in a new environment each time. Behind links its paths stay out of ccache's keys.
set(headers "${PROJECT_BINARY_DIR}/headers")
file(MAKE_DIRECTORY "${headers}")
file(CREATE_LINK "${LAZYFIRE_PYBIND11_INCLUDE}" "${headers}/pybind11" SYMBOLIC)
file(CREATE_LINK "${LAZYFIRE_NUMPY_INCLUDE}" "${headers}/numpy" SYMBOLIC)

function(lazyfire_python_settings target)
  lazyfire_batch_by_folder(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden DEFINE_SYMBOL "")
  target_compile_definitions(${target} PRIVATE LAZYFIRE_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE src)
  target_include_directories(${target} SYSTEM PRIVATE "${headers}/pybind11" "${headers}/numpy")
  target_precompile_headers(${target} PRIVATE ${LAZYFIRE_COMMON_HEADERS})
  target_link_libraries(${target} PRIVATE lazyfire lazyfire_internals Python::Module)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS src/functions/*.cpp)
list(REMOVE_ITEM sources ${bindings})
set(package "${CMAKE_CURRENT_BINARY_DIR}/lazyfire")

Python_add_library(lazyfire_python MODULE WITH_SOABI ${sources})
lazyfire_python_settings(lazyfire_python)
set(exports "${PROJECT_SOURCE_DIR}/cmake/module_exports.map")
target_link_options(lazyfire_python PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(lazyfire_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}" LINK_DEPENDS "${exports}")

# The function bindings are mostly code that runs once, and are slow to optimise.
add_library(lazyfire_bindings STATIC ${bindings})
lazyfire_python_settings(lazyfire_bindings)
target_compile_options(lazyfire_bindings PRIVATE
  "$<$<NOT:$<CONFIG:Debug>>:${LAZYFIRE_COLD_OPTIMIZATION}>")
add_dependencies(lazyfire_python lazyfire_bindings)
target_link_libraries(lazyfire_python PRIVATE
  -Wl,--whole-archive lazyfire_bindings -Wl,--no-whole-archive)

# Links instead of copies, so that an edit to a Python file needs no build.
file(GLOB old_links "${package}/*")
foreach(link IN LISTS old_links)
  if(IS_SYMLINK "${link}")
    file(REMOVE "${link}")
  endif()
endforeach()
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS lazyfire/*)
list(FILTER entries EXCLUDE REGEX "__pycache__")
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK "${entry}" "${package}/${name}" SYMBOLIC)
endforeach()
