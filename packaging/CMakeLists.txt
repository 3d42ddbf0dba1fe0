# The program finds the runner and the worker from its own place, so these three are fixed.
install(TARGETS holdfast DESTINATION bin)
install(TARGETS holdfast-salt-job DESTINATION libexec/holdfast)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/agent/python/worker/ DESTINATION share/holdfast/worker
        FILES_MATCHING PATTERN "*.py"
        REGEX "/worker/(.*/)?(tests|__pycache__|\\.[^/]*|conftest\\.py|test_[^/]*|[^/]*_test\\.py)$" EXCLUDE
        PATTERN engine_rules.py EXCLUDE)
# In the source tree it is a link, which would be installed as one.
install(FILES ${PROJECT_SOURCE_DIR}/saltext/src/saltext/holdfast/engines/rules.py
        DESTINATION share/holdfast/worker/holdfast_worker RENAME engine_rules.py)

function(holdfast_install_generated file)
  add_custom_command(OUTPUT ${file} COMMAND holdfast generate ${file} > ${file} DEPENDS holdfast)
  add_custom_target(generate_${file} ALL DEPENDS ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} ${ARGN})
endfunction()
holdfast_install_generated(holdfast.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
holdfast_install_generated(holdfast.toml.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
holdfast_install_generated(holdfast.bash RENAME holdfast
                           DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# Written at install time, because `cmake --install --prefix` may choose another prefix.
set(HOLDFAST_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit is installed")
install(CODE "configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/holdfast.service.in\"
                             \"${CMAKE_CURRENT_BINARY_DIR}/holdfast.service\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/holdfast.service DESTINATION ${HOLDFAST_UNIT_DIR})

# Only the packages put these two in /etc: a plain install would overwrite an operator's edits.
install(FILES holdfast.toml holdfast.logrotate DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
