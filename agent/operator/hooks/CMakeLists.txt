holdfast_part(hooks
  SOURCES hook_files.cpp hook_run.cpp hooks.cpp
  USES api base io
  TESTS hooks_test.cpp
)
if(BUILD_TESTING)
  # The test compiles and runs the C++ example of the manual, cut from the page itself.
  set(page ${PROJECT_SOURCE_DIR}/docs/contributing.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} text)
  string(REGEX MATCH "```cpp\n([^`]*)```" example "${text}")
  file(CONFIGURE OUTPUT example/hooks_example.h CONTENT "${CMAKE_MATCH_1}" @ONLY)
  target_include_directories(hooks_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/example)
endif()
