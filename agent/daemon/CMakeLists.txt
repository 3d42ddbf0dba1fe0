holdfast_part(job_layer
  SOURCES job_layer.cpp state_owner.cpp job_options.cpp spool_options.cpp python_options.cpp
  USES config jobs minion spool python
  TESTS state_owner_test.cpp
)

holdfast_part(operator_tools
  SOURCES operator_tools.cpp
  USES config control hooks monitor
)

holdfast_part(link_options
  SOURCES fips_mode.cpp link_options.cpp
  USES config link)

holdfast_part(daemon
  SOURCES daemon.cpp detach.cpp failed_start.cpp goodbye.cpp identity_claim.cpp
          own_config.cpp program_output.cpp run_as.cpp self_report.cpp trial_layer.cpp
  USES connection_trial doctor guard job_layer json link_options operator_tools upgrade)
