holdfast_part(config
  SOURCES
    coerce.cpp config.cpp findings.cpp groups.cpp identity.cpp last_good.cpp layout.cpp node.cpp
    option.cpp paths.cpp proxy.cpp report.cpp rules.cpp salt_options.cpp settings.cpp snapshot.cpp sources.cpp text_file.cpp
    words.cpp yaml_scalar.cpp
  APART toml.cpp yaml.cpp
  USES base config_options PkgConfig::yaml tomlplusplus::tomlplusplus
  TESTS
    groups_test.cpp identity_test.cpp paths_test.cpp proxy_test.cpp settings_test.cpp sources_test.cpp
    last_good_test.cpp layout_test.cpp profile_test.cpp snapshot_test.cpp yaml_test.cpp)

# By themselves, so that a new row does not rebuild the readers.
holdfast_part(config_options
  SOURCES
    options/hooks.cpp options/jobs.cpp options/link.cpp options/masters.cpp options/metrics.cpp
    options/network.cpp options/process.cpp options/salt_jobs.cpp options/spool.cpp
    options/trial.cpp options/trust.cpp options/worker.cpp)
