holdfast_part(failover
  SOURCES address_race.cpp broker_watch.cpp crowd.cpp group.cpp health.cpp pace.cpp
          paced_watch.cpp worker_watch.cpp
  USES base
  TESTS address_race_test.cpp broker_watch_test.cpp crowd_test.cpp group_test.cpp health_test.cpp
        pace_test.cpp publish_count_test.cpp)

add_subdirectory(simulator)
add_subdirectory(storms)
