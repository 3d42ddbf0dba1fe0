holdfast_part(msgpack
  SOURCES msgpack.cpp
  USES base)
target_include_directories(msgpack SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(msgpack PRIVATE MSGPACK_NO_BOOST)

holdfast_part(wire
  SOURCES crypto.cpp http.cpp messages.cpp rsa.cpp seal.cpp serial_window.cpp sign_in.cpp tcp_framing.cpp
          ws_framing.cpp zmtp.cpp
  USES base msgpack OpenSSL::Crypto PkgConfig::sodium ${WSLAY_LIBRARY}
  TESTS framing_test.cpp http_test.cpp msgpack_test.cpp seal_test.cpp sign_in_test.cpp)
