cmake_minimum_required(VERSION 3.20)

file(STRINGS VERSION HOLDFAST_VERSION LIMIT_COUNT 1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS VERSION)
project(holdfast VERSION ${HOLDFAST_VERSION} LANGUAGES CXX)

option(BUILD_TESTING "Build the unit tests" ON)
option(HOLDFAST_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HOLDFAST_FUZZ "Build the libFuzzer program, which needs clang" OFF)
option(HOLDFAST_WERROR "Treat warnings as errors" ON)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
if(HOLDFAST_PORTABLE)
  include(cmake/pinned_libraries.cmake)
else()
  include(cmake/libraries.cmake)
endif()
include(cmake/parts.cmake)

add_subdirectory(base)
foreach(part IN ITEMS resolver failover agent fuzz packaging)
  add_subdirectory(${part})
endforeach()
