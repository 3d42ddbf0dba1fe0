holdfast_part(guard
  SOURCES client.cpp descendants.cpp saved_files.cpp supervisor.cpp watcher.cpp
  USES control hooks jobs trial
  TESTS saved_files_test.cpp)
