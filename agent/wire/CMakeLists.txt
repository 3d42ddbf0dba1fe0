holdfast_part(msgpack
  SOURCES msgpack.cpp
  USES base
)
target_include_directories(msgpack SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR})
target_compile_definitions(msgpack PRIVATE MSGPACK_NO_BOOST)

holdfast_part(wire
  SOURCES crypto.cpp
  USES base msgpack OpenSSL::Crypto PkgConfig::sodium)
