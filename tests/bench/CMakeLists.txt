add_executable(lanewise-bench benchmark_runner.cpp main.cpp ptx_loading.cpp)
target_compile_definitions(lanewise-bench PRIVATE LANEWISE_BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(lanewise-bench PRIVATE lanewise_common reproc++)
add_dependencies(lanewise-bench lanewise lanewise_cudart)
lanewise_add_test(bench lanewise-bench cost --size 4096 --repeats 1)

add_executable(lanewise-window-bench window/main.cpp)
target_compile_definitions(lanewise-window-bench PRIVATE LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(lanewise-window-bench PRIVATE lanewise_desktop)
