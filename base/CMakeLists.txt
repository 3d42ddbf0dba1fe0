holdfast_part(base
  SOURCES address.cpp backoff.cpp clock.cpp file.cpp log.cpp process_stat.cpp reason.cpp
          result.cpp text.cpp value.cpp
  APART version.cpp
  USES tl::expected Threads::Threads
  TESTS address_test.cpp backoff_test.cpp file_test.cpp text_test.cpp value_test.cpp)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS HOLDFAST_VERSION="${PROJECT_VERSION}")

add_subdirectory(io)
