holdfast_part(io
  SOURCES background_writer.cpp damper.cpp environment.cpp file_watch.cpp loop.cpp mailbox.cpp
          process.cpp run_program.cpp spawn.cpp stream.cpp system_watch.cpp watchers.cpp
  USES base PkgConfig::uv
  TESTS io_test.cpp system_watch_test.cpp
)
