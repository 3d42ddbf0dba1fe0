holdfast_part(simulator
  SOURCES model_minion.cpp run.cpp world.cpp
  USES failover resolver_policy
  TESTS run_test.cpp)

add_executable(holdfast-simulate EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(holdfast-simulate PRIVATE simulator)
