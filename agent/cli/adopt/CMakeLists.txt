holdfast_part(adopt
  SOURCES adopt.cpp first_publish.cpp leaving.cpp running_jobs.cpp same_minion.cpp
          services.cpp unit_settings.cpp which_minion.cpp
  USES control doctor job_layer link_options units
  TESTS first_publish_test.cpp unit_settings_test.cpp
)
