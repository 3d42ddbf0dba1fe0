holdfast_part(minion_state
  SOURCES profile.cpp state.cpp
  USES base
  TESTS state_test.cpp)

holdfast_part(minion
  SOURCES basic_grains.cpp groups.cpp profile_store.cpp
  USES api base io minion_state msgpack
  TESTS basic_grains_test.cpp)
