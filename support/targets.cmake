# How targets are declared. Most compile time goes to parsing library headers and instantiating the
# same templates again, so headers are precompiled and each directory is one translation unit.

# A profile is a set of compile options with a header precompiled for them, since a precompiled
# header fits only the options that it was made with.
function(lanewise_add_profile name)
  cmake_parse_arguments(PARSE_ARGV 1 profile "" "" "OPTIONS;HEADERS;LIBRARIES")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(profile_${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  target_compile_options(profile_${name} PRIVATE ${profile_OPTIONS})
  target_link_libraries(profile_${name} PRIVATE fmt::fmt ${profile_LIBRARIES})
  set(headers algorithm array bit cmath cstring functional map memory optional set span string
    unordered_map variant vector fmt/format.h fmt/ranges.h ${profile_HEADERS})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(profile_${name} PRIVATE ${headers})
  set_property(GLOBAL PROPERTY LANEWISE_PROFILE_${name} ${profile_OPTIONS})
endfunction()

function(lanewise_use_profile target name)
  get_property(options GLOBAL PROPERTY LANEWISE_PROFILE_${name})
  target_compile_options(${target} PRIVATE ${options})
  target_precompile_headers(${target} REUSE_FROM profile_${name})
endfunction()

# Compiles SOURCES separately, with additional OPTIONS.
function(lanewise_source_options)
  cmake_parse_arguments(PARSE_ARGV 0 argument "" "" "SOURCES;OPTIONS")
  set_source_files_properties(${argument_SOURCES} PROPERTIES COMPILE_OPTIONS "${argument_OPTIONS}"
    SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Compiles the sources of each directory of `target` together.
function(lanewise_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# lanewise_library(name [PROFILE profile] dependencies...) is a static library of every source file
# under the current directory, apart from main().
function(lanewise_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" PROFILE "")
  if(NOT library_PROFILE)
    set(library_PROFILE default)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "[/_]main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC fmt::fmt ${library_UNPARSED_ARGUMENTS})
  lanewise_unity_build(${name})
  lanewise_use_profile(${name} ${library_PROFILE})
endfunction()

# The code that runs per instruction. The generic tuning clears an event with `rep stos`, which
# takes longer than the access itself.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(x86_options -mpopcnt -mtune=skylake)
endif()
lanewise_add_profile(engine OPTIONS ${x86_options})
lanewise_add_profile(default OPTIONS ${LANEWISE_NON_ENGINE_OPTIONS} HEADERS chrono filesystem ranges)
