holdfast_part(api
  SOURCES masters.cpp
  USES base
  TESTS hook_test.cpp)
