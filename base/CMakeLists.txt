holdfast_part(base
  SOURCES address.cpp backoff.cpp clock.cpp file.cpp log_file.cpp pieces.cpp process_stat.cpp
          reason.cpp result.cpp text.cpp trusted_path.cpp user.cpp value.cpp
  APART log.cpp version.cpp
  USES tl::expected Threads::Threads
  TESTS address_test.cpp backoff_test.cpp file_test.cpp log_test.cpp pieces_test.cpp text_test.cpp
        value_test.cpp)
target_link_libraries(base PRIVATE spdlog::spdlog_header_only)
# The little of fmt that the log uses takes less memory than its library does.
target_compile_definitions(base PRIVATE FMT_HEADER_ONLY)
target_include_directories(base SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "HOLDFAST_VERSION=\"${PROJECT_VERSION}\";HOLDFAST_LINKED_IN=\"${HOLDFAST_LINKED_IN}\"")

holdfast_part(json
  SOURCES json.cpp
  USES base nlohmann_json::nlohmann_json
  TESTS json_test.cpp)

add_subdirectory(io)
