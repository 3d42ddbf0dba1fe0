foreach(part IN ITEMS control hooks monitor units)
  add_subdirectory(${part})
endforeach()
