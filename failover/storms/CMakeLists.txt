holdfast_part(storms
  SOURCES model_master.cpp model_minion.cpp storm.cpp
  USES failover
  TESTS storm_test.cpp)

add_executable(holdfast-simulate-storms EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(holdfast-simulate-storms PRIVATE storms)
