holdfast_part(api
  SOURCES groups.cpp masters.cpp
  USES base
  TESTS hook_test.cpp)
