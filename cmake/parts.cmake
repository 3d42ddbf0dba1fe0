# holdfast_part(NAME SOURCES ... [APART ...] [USES ...] [TESTS ...] [TEST_USES ...])
#
# Makes the static library NAME and, from TESTS, the program NAME_test. Both are unity builds,
# because parsing the standard headers once a file would be most of the time of a build.
# APART lists the sources that include a heavy library header and are compiled by themselves.
function(holdfast_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;APART;USES;TESTS;TEST_USES")
  add_library(${name} STATIC ${part_SOURCES} ${part_APART})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${part_USES})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(${part_APART} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  if(BUILD_TESTING AND part_TESTS)
    add_executable(${name}_test ${part_TESTS})
    target_link_libraries(${name}_test PRIVATE ${name} ${part_TEST_USES} GTest::gtest_main
                                               GTest::gmock rapidcheck)
    set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1")
  endif()
endfunction()
