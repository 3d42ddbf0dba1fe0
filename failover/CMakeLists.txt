holdfast_part(failover
  SOURCES address_race.cpp group.cpp health.cpp worker_watch.cpp
  USES base)

add_subdirectory(simulator)
