holdfast_part(units
  SOURCES units.cpp
  USES io)
