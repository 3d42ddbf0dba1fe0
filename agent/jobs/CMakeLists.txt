holdfast_part(lifecycle
  SOURCES attempt.cpp job.cpp lifecycle.cpp lifecycle_verdicts.cpp line.cpp native/plan.cpp
          native/policy.cpp reason.cpp terms.cpp timeout.cpp
  USES base job_failure match minion_state)

add_subdirectory(match)
add_subdirectory(simulator)

holdfast_part(jobs
  SOURCES announcer.cpp native/command.cpp dispatcher.cpp executor.cpp executor_processes.cpp
          intake.cpp native/job_control.cpp native/salt_log.cpp processes.cpp procfs.cpp
          proc_watch.cpp progress.cpp result_files.cpp running_jobs.cpp
  USES api base io lifecycle masters match minion msgpack spool
  TESTS deadline_test.cpp dispatcher_test.cpp native/plan_test.cpp processes_test.cpp
        native/runner/output.cpp native/runner/output_test.cpp proc_watch_test.cpp terms_test.cpp
)
if(BUILD_TESTING)
  target_include_directories(jobs_test SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
endif()

add_executable(holdfast-salt-job native/runner/main.cpp native/runner/output.cpp
                                 native/runner/shell.cpp procfs.cpp)
target_include_directories(holdfast-salt-job PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(holdfast-salt-job SYSTEM PRIVATE ${MSGPACK_INCLUDE_DIR}
                                                            ${UTFCPP_INCLUDE_DIR})
target_compile_definitions(holdfast-salt-job PRIVATE MSGPACK_NO_BOOST)
set_target_properties(holdfast-salt-job PROPERTIES UNITY_BUILD ON)
# Loading the C++ library would cost more than all else that this program does.
if(NOT HOLDFAST_SANITIZE)
  target_link_options(holdfast-salt-job PRIVATE -static-libstdc++ -static-libgcc)
endif()
add_dependencies(jobs holdfast-salt-job)
