foreach(part IN ITEMS api wire link match config spool ipc supervisor jobs worker cli)
  holdfast_add_subdirectory(${part})
endforeach()

add_executable(holdfast main.cpp)
target_link_libraries(holdfast PRIVATE cli)
