holdfast_part(monitor
  SOURCES condition.cpp history.cpp master_clock.cpp metrics.cpp notifier.cpp recorder.cpp status.cpp
  USES api base io msgpack
  TESTS condition_test.cpp history_test.cpp master_clock_test.cpp metrics_test.cpp status_test.cpp
)
