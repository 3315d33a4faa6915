find_package(GTest CONFIG QUIET)
lazyfire_require("${GTest_FOUND}" GoogleTest libgtest-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
if(sources)
  add_executable(lazyfire_tests ${sources})
  target_include_directories(lazyfire_tests PRIVATE cpp)
  lazyfire_batch_by_folder(lazyfire_tests)
  target_compile_options(lazyfire_tests PRIVATE -O0)  # they compile for longer than they run
  target_precompile_headers(lazyfire_tests PRIVATE <gtest/gtest.h> ${LAZYFIRE_COMMON_HEADERS})
  target_link_libraries(lazyfire_tests PRIVATE lazyfire_exposed GTest::gtest_main)
  add_test(NAME lazyfire_tests COMMAND lazyfire_tests)
endif()

# The manual's C++ examples are tests too.
lazyfire_require("${Python_EXECUTABLE}" Python python3)
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
set(extractor "${CMAKE_CURRENT_SOURCE_DIR}/python/support/manual.py")
add_custom_command(OUTPUT manual_examples.cpp DEPENDS "${extractor}" ${pages}
  COMMAND "${Python_EXECUTABLE}" "${extractor}" cpp manual_examples.cpp)
target_sources(lazyfire_tests PRIVATE manual_examples.cpp)

file(GLOB cuda CONFIGURE_DEPENDS cuda/CMakeLists.txt)
if(cuda)
  add_subdirectory(cuda)
endif()
