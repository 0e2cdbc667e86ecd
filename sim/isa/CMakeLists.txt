# Not a unity build: its files overload `add`, `min` and so on for their own types, and share little.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_isa STATIC ${sources})
target_link_libraries(lanewise_isa PUBLIC lanewise_ptx)
target_compile_options(lanewise_isa PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math)
# Otherwise clang converts a u64 zero to -0.0 when rounding down, and picks its own NaN for the
# root of a negative number.
lanewise_source_options(SOURCES approximate_ops.cpp conversion_ops.cpp float_ops.cpp
  OPTIONS $<$<CXX_COMPILER_ID:Clang>:-frounding-math>)

if(LANEWISE_HOST_CPU_ONLY)
  try_run(level_index is_compiled SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/cpu_dispatch.cpp
    SOURCE_FROM_CONTENT main.cpp [[
      #include "sim/isa/cpu_dispatch.hpp"
      int main() { return static_cast<int>(lanewise::sim::detect_cpu_level()); }]]
    COMPILE_DEFINITIONS -I${PROJECT_SOURCE_DIR} NO_CACHE)
  target_compile_definitions(lanewise_isa PUBLIC LANEWISE_ONLY_CPU_LEVEL=${level_index})
endif()
