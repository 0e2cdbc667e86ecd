lanewise_library(lanewise_machine PROFILE engine lanewise_isa)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  lanewise_source_options(OPTIONS -O3 SOURCES memory/access_cost.cpp
    block_batch/conflict_detector.cpp block_batch/memory_handlers.cpp instructions/load_store.cpp
    instructions/collectives.cpp instructions/memory_ops.cpp instructions/wmma.cpp)
endif()
