cmake_minimum_required(VERSION 3.20...4.0)
project(patrec VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Statistical pattern recognition")

option(PATREC_PYTHON "Build the Python extension module" OFF)
option(PATREC_TESTS "Build the C++ tests" OFF)
option(PATREC_UNITY "Compile the sources in a few large units, which makes a clean build several times quicker" ON)
option(PATREC_WERROR "Treat compiler warnings as errors" OFF)
set(PATREC_THREADING "auto" CACHE STRING "The parallel loop's back end: openmp, threads, or auto, which is OpenMP if found, except on macOS")

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  # The kernels are unrolled and tuned at -O2; -O3 only lengthens the build.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()

if(SKBUILD)
  # The module and native programs share the wheel's one library. Windows looks for it beside the module.
  set(BUILD_SHARED_LIBS ON)
  set(CMAKE_INSTALL_LIBDIR lib)
  set(CMAKE_INSTALL_BINDIR .)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

if(PATREC_PYTHON)
  include(cmake/python.cmake)
endif()
include(cmake/install.cmake)
if(PATREC_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
