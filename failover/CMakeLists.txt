holdfast_part(failover
  SOURCES address_race.cpp broker_watch.cpp group.cpp health.cpp worker_watch.cpp
  USES base
  TESTS address_race_test.cpp broker_watch_test.cpp group_test.cpp health_test.cpp)

add_subdirectory(simulator)
