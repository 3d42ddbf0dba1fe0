holdfast_part(supervisor
  SOURCES added_engines.cpp residents.cpp
          event_routes.cpp group_worker.cpp installation.cpp master_function.cpp python_process.cpp
          server.cpp types.cpp workers.cpp
  USES api base io job_ipc msgpack
  TESTS event_routes_test.cpp installation_test.cpp server_test.cpp
)
