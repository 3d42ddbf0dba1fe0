holdfast_part(job_ipc
  SOURCES event_bus.cpp frames.cpp job_requests.cpp
  USES api base io masters msgpack OpenSSL::Crypto
  TESTS event_bus_test.cpp frames_test.cpp job_requests_test.cpp
)

holdfast_part(control
  SOURCES control.cpp
  USES base io msgpack
  TESTS control_test.cpp
)
