holdfast_part(python_sockets
  SOURCES event_bus.cpp frames.cpp job_requests.cpp
  USES api base io masters msgpack OpenSSL::Crypto
  TESTS event_bus_test.cpp frames_test.cpp job_requests_test.cpp
)

holdfast_part(python
  SOURCES added_engines.cpp engines.cpp
          event_routes.cpp group_worker.cpp installation.cpp master_function.cpp python_process.cpp
          schedule_alarm.cpp server.cpp types.cpp watchdog.cpp workers.cpp
  USES api base io minion msgpack python_sockets
  TESTS added_engines_test.cpp event_routes_test.cpp installation_test.cpp engines_test.cpp
        server_test.cpp watchdog_test.cpp
)

add_subdirectory(worker)
