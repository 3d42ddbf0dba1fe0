# The program finds the runner and the worker from its own place, so these three are fixed.
install(TARGETS holdfast DESTINATION bin)
install(TARGETS holdfast-salt-job holdfast-upgrade-watcher DESTINATION libexec/holdfast)
install(PROGRAMS scripts/config-mode scripts/guards scripts/rescue scripts/stand-in scripts/switch
                 scripts/upgrade
        DESTINATION libexec/holdfast)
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
function(holdfast_install_configured file directory)
  install(CODE "configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${file}.in\"
                               \"${CMAKE_CURRENT_BINARY_DIR}/${file}\" @ONLY)")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${directory})
endfunction()
holdfast_install_configured(holdfast.service ${HOLDFAST_UNIT_DIR})
holdfast_install_configured(holdfast-recovery.conf ${HOLDFAST_UNIT_DIR}/holdfast.service.d)
holdfast_install_configured(holdfast-upgrade.service ${HOLDFAST_UNIT_DIR})
holdfast_install_configured(holdfast-guards.service ${HOLDFAST_UNIT_DIR})

# For a boot at which holdfast's own unit cannot be loaded, and so asks for nothing.
function(holdfast_start_at_boot unit target)
  set(link ${CMAKE_CURRENT_BINARY_DIR}/wants/${unit})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/wants)
  file(CREATE_LINK ../${unit} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${HOLDFAST_UNIT_DIR}/${target}.wants)
endfunction()
holdfast_start_at_boot(holdfast-upgrade.service multi-user.target)
holdfast_start_at_boot(holdfast-guards.service sysinit.target)

if(HOLDFAST_PORTABLE)
  # For systems with an older systemd or logrotate.
  install(PROGRAMS portable/check-conditions portable/rotate-log DESTINATION libexec/holdfast)
  install(FILES portable/holdfast-logrotate.timer DESTINATION ${HOLDFAST_UNIT_DIR})
  holdfast_install_configured(portable/holdfast-logrotate.service ${HOLDFAST_UNIT_DIR})
  holdfast_install_configured(portable/holdfast-portable.conf ${HOLDFAST_UNIT_DIR}/holdfast.service.d)
endif()

# Only the packages put these two in /etc: a plain install would overwrite an operator's edits.
install(FILES holdfast.toml holdfast.logrotate DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
