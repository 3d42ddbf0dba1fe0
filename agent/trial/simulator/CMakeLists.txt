holdfast_part(trial_simulator
  SOURCES run.cpp
  USES trials
  TESTS run_test.cpp)

add_executable(holdfast-simulate-trials EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(holdfast-simulate-trials PRIVATE trial_simulator)
