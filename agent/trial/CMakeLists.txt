holdfast_part(trials
  SOURCES trial.cpp trials.cpp
  USES base)

holdfast_part(trial
  SOURCES driver.cpp store.cpp
  USES io msgpack trials
  TESTS store_test.cpp trials_test.cpp)

add_subdirectory(connection)
add_subdirectory(guard)
add_subdirectory(simulator)
add_subdirectory(upgrade)
