foreach(part IN ITEMS control hooks monitor)
  add_subdirectory(${part})
endforeach()
