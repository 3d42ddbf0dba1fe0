# The policy is a part of its own, so that the simulator links it without libuv or c-ares.
holdfast_part(resolver_policy
  SOURCES dns_cache.cpp
  USES base
)

holdfast_part(resolver
  SOURCES address_file.cpp channel.cpp local_files.cpp lookup.cpp name.cpp system_lookup.cpp
  USES resolver_policy io PkgConfig::cares
  TESTS dns_cache_test.cpp local_files_test.cpp name_test.cpp
  TEST_USES ${CMAKE_DL_LIBS}
)

if(BUILD_TESTING)
  add_library(nss_holdfast SHARED test_nss_module.cpp)
  set_target_properties(nss_holdfast PROPERTIES SOVERSION 2)
  add_dependencies(resolver_test nss_holdfast)
  # From the test's own directory: with a whole path, ccache would not serve another clone.
  target_compile_definitions(resolver_test PRIVATE
    HOLDFAST_TEST_NSS_MODULE="resolver/$<TARGET_FILE_NAME:nss_holdfast>")
endif()
