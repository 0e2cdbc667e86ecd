lanewise_library(lanewise_cuda lanewise_ptx)
target_link_libraries(lanewise_cuda PRIVATE reproc++ ${CMAKE_DL_LIBS})
# Only the headers: NVRTC takes 100 MB, so it is opened when something must be compiled.
target_include_directories(lanewise_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# Recorded so that the program works with no environment activated.
find_path(LANEWISE_CUDA_INCLUDE_DIR cuda_runtime.h
  PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
set(LANEWISE_HOST_COMPILER "" CACHE FILEPATH "For nvcc, which takes GCC 15 at most; empty to look on PATH at run time")
set_property(SOURCE toolkit.cpp PROPERTY COMPILE_DEFINITIONS
  LANEWISE_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}"
  LANEWISE_NVRTC="${CUDA_nvrtc_LIBRARY}"
  LANEWISE_CUDA_INCLUDE="${LANEWISE_CUDA_INCLUDE_DIR}"
  LANEWISE_HOST_COMPILER="${LANEWISE_HOST_COMPILER}")
