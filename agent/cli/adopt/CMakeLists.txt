holdfast_part(adopt
  SOURCES adopt.cpp first_publish.cpp running_jobs.cpp same_id.cpp services.cpp
  USES control doctor job_layer link_options
  TESTS first_publish_test.cpp
)
