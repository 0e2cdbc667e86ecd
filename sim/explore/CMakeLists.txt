lanewise_library(lanewise_explore lanewise_replay)
target_link_libraries(lanewise_explore PRIVATE TBB::tbb)
