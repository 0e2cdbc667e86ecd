lanewise_library(lanewise_commands lanewise_common lanewise_lesson)
target_link_libraries(lanewise_commands PRIVATE TBB::tbb reproc++)

add_executable(lanewise main.cpp)
target_compile_definitions(lanewise PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
target_link_libraries(lanewise PRIVATE lanewise_commands)
lanewise_use_profile(lanewise default)
add_dependencies(lanewise lanewise-gpu lanewise_cudart)
