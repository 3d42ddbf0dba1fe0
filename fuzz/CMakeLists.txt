# The targets are built with the unit tests too, so that they keep up with what they call.
if(BUILD_TESTING OR HOLDFAST_FUZZ)
  holdfast_part(fuzz_targets
    SOURCES link_events.cpp local_targets.cpp stored_targets.cpp wire_targets.cpp
    USES config control failover jobs json match python_sockets spool trial wire
    TESTS targets_test.cpp)
endif()

if(HOLDFAST_FUZZ)
  add_executable(holdfast-fuzz main.cpp)
  target_link_libraries(holdfast-fuzz PRIVATE fuzz_targets)
  target_link_options(holdfast-fuzz PRIVATE -fsanitize=fuzzer)
endif()
