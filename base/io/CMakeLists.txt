holdfast_part(io
  SOURCES loop.cpp mailbox.cpp process.cpp stream.cpp watchers.cpp
  USES base PkgConfig::uv
)
