holdfast_part(upgrade
  SOURCES judge.cpp last_upgrade.cpp
  USES io json trials
  TESTS judge_test.cpp)

add_executable(holdfast-upgrade-watcher watcher.cpp)
target_link_libraries(holdfast-upgrade-watcher PRIVATE trial units upgrade)
