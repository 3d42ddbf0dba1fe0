holdfast_part(monitor
  SOURCES history.cpp master_clock.cpp metrics.cpp notifier.cpp recorder.cpp status.cpp
  USES api base io msgpack
  TESTS history_test.cpp master_clock_test.cpp metrics_test.cpp status_test.cpp
)
