holdfast_part(api
  SOURCES masters.cpp
  USES base
)
