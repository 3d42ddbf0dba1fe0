holdfast_part(match
  SOURCES lookup.cpp nested.cpp pattern.cpp target.cpp
  USES base PkgConfig::pcre2
  TESTS lookup_test.cpp pattern_test.cpp target_test.cpp
)
