holdfast_part(supervisor
  SOURCES added_engines.cpp residents.cpp
          event_routes.cpp group_worker.cpp installation.cpp master_function.cpp python_process.cpp
          server.cpp types.cpp workers.cpp
  USES api base io job_ipc minion msgpack
  TESTS added_engines_test.cpp event_routes_test.cpp installation_test.cpp residents_test.cpp
        server_test.cpp
)

holdfast_part(hooks
  SOURCES hook_files.cpp hook_run.cpp hooks.cpp
  USES api base io
  TESTS hooks_test.cpp
)
if(BUILD_TESTING)
  # The test compiles and runs the C++ example of the manual, cut from the page itself.
  set(page ${PROJECT_SOURCE_DIR}/docs/hooks.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} text)
  string(REGEX MATCH "```cpp\n([^`]*)```" example "${text}")
  file(CONFIGURE OUTPUT example/hooks_example.h CONTENT "${CMAKE_MATCH_1}" @ONLY)
  target_include_directories(hooks_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/example)
endif()
