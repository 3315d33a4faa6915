# The stand-in for CUDA's libraries. Putting <build>/stand_in on LD_LIBRARY_PATH brings it into use.

find_path(LAZYFIRE_TCC_INCLUDE libtcc.h)
find_library(LAZYFIRE_TCC_LIBRARY tcc)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(STATUS "The CUDA stand-in is left out: it runs only on x86-64")
else()
  lazyfire_require("${LAZYFIRE_TCC_LIBRARY}" "TinyCC, for the CUDA stand-in" libtcc-dev)
  file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
  add_library(cuda_stand_in MODULE ${sources})
  target_include_directories(cuda_stand_in SYSTEM PRIVATE "${LAZYFIRE_TCC_INCLUDE}")
  target_precompile_headers(cuda_stand_in PRIVATE ${LAZYFIRE_COMMON_HEADERS} <deque> <map> <set>)
  target_link_libraries(cuda_stand_in PRIVATE lazyfire_exposed "${LAZYFIRE_TCC_LIBRARY}")
  target_link_options(cuda_stand_in PRIVATE "LINKER:--exclude-libs,ALL,-Bsymbolic"
    "LINKER:--wrap=stdout,--wrap=stderr,--wrap=environ")  # see module.cpp
  target_compile_options(cuda_stand_in PRIVATE -O1)

  set(folder "${PROJECT_BINARY_DIR}/stand_in")
  set_target_properties(cuda_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  file(MAKE_DIRECTORY "${folder}")
  foreach(name libcuda.so.1 libnvrtc.so.13 libcublas.so.13 libcusolver.so.12 libcufft.so.12
               libcusparse.so.12 libnvrtc.so.12 libcublas.so.12 libcusolver.so.11 libcufft.so.11)
    file(CREATE_LINK libcuda_stand_in.so "${folder}/${name}" SYMBOLIC)
  endforeach()
endif()

find_path(LAZYFIRE_CUDA_INCLUDE cusolverDn.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(LAZYFIRE_CUDA_INCLUDE)
  add_library(cuda_declarations OBJECT declarations.cpp)
  target_include_directories(cuda_declarations SYSTEM PRIVATE "${LAZYFIRE_CUDA_INCLUDE}")
  target_link_libraries(cuda_declarations PRIVATE lazyfire_exposed)
endif()

find_path(LAZYFIRE_CUPTI_INCLUDE cupti_range_profiler.h HINTS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include extras/CUPTI/include)
if(LAZYFIRE_CUDA_INCLUDE AND LAZYFIRE_CUPTI_INCLUDE AND TARGET cuda_stand_in)
  add_library(cupti_stand_in SHARED cupti_stand_in.cpp)
  target_include_directories(cupti_stand_in SYSTEM PRIVATE
    "${LAZYFIRE_CUDA_INCLUDE}" "${LAZYFIRE_CUPTI_INCLUDE}")
  set_target_properties(cupti_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  file(CREATE_LINK libcupti_stand_in.so "${folder}/libcupti.so.13" SYMBOLIC)
  # A library that is open already comes before NVIDIA's wheels.
  target_link_libraries(cuda_stand_in PRIVATE "-Wl,--no-as-needed" cupti_stand_in)
endif()
