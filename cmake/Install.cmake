# A wheel holds the libraries, headers and CMake files inside the Python package. Any other build
# installs the C++ library.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(lazyfireConfigVersion.cmake COMPATIBILITY SameMajorVersion)

if(SKBUILD)
  set_target_properties(lazyfire_python PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS lazyfire EXPORT lazyfire LIBRARY DESTINATION lazyfire
          INCLUDES DESTINATION lazyfire/include)
  install(TARGETS lazyfire_python LIBRARY DESTINATION lazyfire)
  install(FILES ${LAZYFIRE_OPENBLAS_FILES} DESTINATION lazyfire)
  install(DIRECTORY include/lazyfire DESTINATION lazyfire/include)
  install(EXPORT lazyfire NAMESPACE lazyfire:: FILE lazyfireConfig.cmake DESTINATION lazyfire/cmake)
  install(FILES "${PROJECT_BINARY_DIR}/lazyfireConfigVersion.cmake" DESTINATION lazyfire/cmake)
  return()
endif()

include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/lazyfire")
# Until 1.0, a minor release may change the binary interface.
set_target_properties(lazyfire PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS lazyfire EXPORT lazyfire INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES ${LAZYFIRE_OPENBLAS_FILES} TYPE LIB)
install(DIRECTORY include/lazyfire TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY licenses TYPE DOC)
install(EXPORT lazyfire NAMESPACE lazyfire:: FILE lazyfireConfig.cmake DESTINATION "${package_dir}")
install(FILES "${PROJECT_BINARY_DIR}/lazyfireConfigVersion.cmake" DESTINATION "${package_dir}")
