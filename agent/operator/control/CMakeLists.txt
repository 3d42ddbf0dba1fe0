holdfast_part(control
  SOURCES control.cpp
  USES base io msgpack
  TESTS control_test.cpp
)
