# A wheel holds the libraries inside the Python package. Any other build installs the C++ library.

if(SKBUILD)
  set_target_properties(lazyfire_python PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS lazyfire lazyfire_python LIBRARY DESTINATION lazyfire)
  install(FILES ${LAZYFIRE_OPENBLAS_FILES} DESTINATION lazyfire)
  return()
endif()

include(CMakePackageConfigHelpers)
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
write_basic_package_version_file(lazyfireConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/lazyfireConfigVersion.cmake" DESTINATION "${package_dir}")
