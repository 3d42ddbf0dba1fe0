holdfast_part(job_simulator
  SOURCES daemon.cpp machine.cpp run.cpp worker.cpp
  USES lifecycle
  TESTS run_test.cpp)

add_executable(holdfast-simulate-jobs EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(holdfast-simulate-jobs PRIVATE job_simulator)
