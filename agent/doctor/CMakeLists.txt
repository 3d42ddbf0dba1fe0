holdfast_part(doctor
  SOURCES doctor.cpp report.cpp visit.cpp
  USES link
)
