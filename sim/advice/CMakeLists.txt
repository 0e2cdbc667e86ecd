lanewise_library(lanewise_advice lanewise_explore)
target_link_libraries(lanewise_advice PRIVATE TBB::tbb)
