# The shim exports every symbol of the real runtime, so that any program links. A call that this
# directory does not define resolves to a weak stub, which reports it as unsupported.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${CUDA_cudart_LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[_]*cuda[A-Z][A-Za-z0-9_]*" calls "${symbols}")
foreach(call IN LISTS calls)
  if(call MATCHES "^(.+)_(ptsz|ptds)$")
    string(APPEND per_thread_calls "LANEWISE_PER_THREAD(${CMAKE_MATCH_1}, ${CMAKE_MATCH_2})\n")
  else()
    string(APPEND stubs "LANEWISE_UNSUPPORTED(${call})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT cuda_per_thread_calls.inc CONTENT "${per_thread_calls}")
file(CONFIGURE OUTPUT cuda_calls.inc CONTENT "${stubs}")

file(STRINGS ${LANEWISE_CUDA_INCLUDE_DIR}/driver_types.h errors REGEX "^ *cudaError[A-Za-z]+ *=")
string(REGEX MATCHALL "cudaError[A-Za-z]+" errors "${errors}")
list(TRANSFORM errors REPLACE "(.+)" "LANEWISE_ERROR(\\1)\n")
string(JOIN "" errors ${errors})
file(CONFIGURE OUTPUT cuda_errors.inc CONTENT "${errors}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_cudart SHARED ${sources})
lanewise_unity_build(lanewise_cudart)
target_compile_options(lanewise_cudart PRIVATE ${LANEWISE_NON_ENGINE_OPTIONS})
# The weak stubs and the wrappers have other signatures than the real calls.
set_property(SOURCE libc_wrappers.cpp unsupported_stubs.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(lanewise_cudart SYSTEM PRIVATE
  ${LANEWISE_CUDA_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lanewise_cudart PRIVATE lanewise_cuda lanewise_shim)
# The runtime's state lasts until the process exits, so the library is never unloaded.
target_link_options(lanewise_cudart PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete
  LINKER:--exclude-libs,ALL)
# In a separate directory, so that no program loads it by accident.
set_target_properties(lanewise_cudart PROPERTIES
  OUTPUT_NAME cudart
  SOVERSION 13
  CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lanewise)
