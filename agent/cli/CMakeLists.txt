add_subdirectory(adopt)

holdfast_part(cli_frame
  SOURCES commands_page.cpp options_page.cpp output.cpp reference.cpp
  APART command.cpp
  USES base config json CLI11::CLI11
  TESTS command_test.cpp output_test.cpp)

holdfast_part(cli
  SOURCES
    adopt_command.cpp
    check_command.cpp
    commands.cpp
    daemon_client.cpp
    doctor_command.cpp
    engines_command.cpp
    event_command.cpp
    generate_command.cpp
    guard_command.cpp
    history_command.cpp
    jobs_command.cpp
    jobs_text.cpp
    reload_command.cpp
    reset_command.cpp
    run_command.cpp
    saltfile.cpp
    spool_command.cpp
    status_command.cpp
    status_text.cpp
  USES adopt cli_frame control daemon doctor guard jobs monitor spool)
