# The program looks for its Python files beside itself before it looks where packages put them.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/worker SYMBOLIC)
