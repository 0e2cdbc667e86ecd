cmake_minimum_required(VERSION 4.4)
project(Lanewise VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Lanewise needs GCC 16, and this is ${CMAKE_CXX_COMPILER_VERSION}. ./dev build fetches it.")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(LANEWISE_CORE_ONLY "Build only the libraries that need no CUDA, graphics or child process" OFF)
option(LANEWISE_HOST_CPU_ONLY "Compile for the SIMD level of this processor alone, which is quicker" OFF)
set(LANEWISE_NON_ENGINE_OPTIONS "" CACHE STRING "Compile options for the code that does not run per instruction")

include(CTest)
include(third_party/dependencies.cmake)

# A contracted multiply and add would round differently from the GPU.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# The same for libraries and programs, so that they can share a precompiled header.
add_compile_options(-fPIC)
link_libraries(Threads::Threads)
include_directories(${PROJECT_SOURCE_DIR})

include(support/targets.cmake)

# Lowest layer first: each directory may use only those before it.
set(core_layers support ptx sim/isa sim/machine sim/schedule sim/check sim/engine sim/recording
  sim/scenario sim/timeline sim/lesson sim/explore sim/advice sim/hardware ui/visualization)
set(layers ${core_layers})
if(NOT LANEWISE_CORE_ONLY)
  list(APPEND layers ptx/cuda sim/hardware/gpu sim/device sim/shim ui/report ui/common ui/cli
    ui/desktop ui/api packaging)
endif()
foreach(layer IN LISTS layers)
  add_subdirectory(${layer})
endforeach()

if(BUILD_TESTING AND NOT LANEWISE_CORE_ONLY)
  add_subdirectory(tests)
endif()
