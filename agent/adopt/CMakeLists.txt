holdfast_part(adopt
  SOURCES adopt.cpp running_jobs.cpp services.cpp
  USES control doctor job_layer
)
