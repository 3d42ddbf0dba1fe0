holdfast_part(job_failure
  SOURCES failure.cpp
  USES base)

holdfast_part(spool
  SOURCES uploader.cpp database.cpp disk_thread.cpp inspect.cpp ledger.cpp
          message.cpp missed_jobs.cpp offline_events.cpp
          outbox.cpp pacer.cpp sealer.cpp spool.cpp storage.cpp store.cpp types.cpp
  USES api base io job_failure masters msgpack wire PkgConfig::sodium PkgConfig::sqlite
  TESTS faults_test.cpp ledger_test.cpp outbox_test.cpp pacer_test.cpp spool_test.cpp
        storage_test.cpp test_vfs.cpp
)
if(BUILD_TESTING)
  # The longest by far, so it begins first.
  set_tests_properties(spool PROPERTIES COST 100)
endif()
