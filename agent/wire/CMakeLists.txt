holdfast_part(msgpack
  SOURCES pack.cpp unpack.cpp
  USES base)
target_include_directories(msgpack SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(msgpack PRIVATE MSGPACK_NO_BOOST)

holdfast_part(wire
  SOURCES algorithms.cpp crypto.cpp fips.cpp http.cpp key_exchange.cpp keys.cpp messages.cpp
          openssl.cpp seal.cpp serial_window.cpp sign_in.cpp support.cpp tcp_framing.cpp trail.cpp
          ws_framing.cpp zmtp.cpp
  USES base msgpack OpenSSL::Crypto PkgConfig::sodium ${WSLAY_LIBRARY}
  TESTS algorithms_test.cpp framing_test.cpp http_test.cpp msgpack_test.cpp seal_test.cpp
        sign_in_test.cpp)
