foreach(part IN ITEMS api wire link doctor config masters minion spool python jobs operator trial daemon cli)
  add_subdirectory(${part})
endforeach()

add_executable(holdfast main.cpp)
target_link_libraries(holdfast PRIVATE cli)
if(HOLDFAST_PORTABLE)
  link_in_order(holdfast)
endif()
