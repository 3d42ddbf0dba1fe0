holdfast_part(connection_trial
  SOURCES accepted.cpp connection_trial.cpp edit_watch.cpp job_times.cpp
  USES config link trial
  TESTS job_times_test.cpp)
