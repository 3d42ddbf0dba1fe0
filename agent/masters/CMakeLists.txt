holdfast_part(masters
  SOURCES message.cpp presence.cpp request.cpp sender.cpp
  USES api base io msgpack wire
  TESTS presence_test.cpp)
