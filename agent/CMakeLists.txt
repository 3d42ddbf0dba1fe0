foreach(part IN ITEMS api wire link match config spool ipc supervisor jobs worker cli)
  holdfast_add_subdirectory(${part})
endforeach()
