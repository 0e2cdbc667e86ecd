get_filename_component(_lanewise_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET Lanewise::Lanewise)
  add_library(Lanewise::Lanewise SHARED IMPORTED)
  # The package's C++ runtime comes along, since the system's may be older than the library needs.
  set_target_properties(Lanewise::Lanewise PROPERTIES
    IMPORTED_LOCATION "${_lanewise_root}/lib/liblanewise.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_lanewise_root}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_LINK_LIBRARIES "${_lanewise_root}/lib/libstdc++.so.6;${_lanewise_root}/lib/libgcc_s.so.1")

  add_executable(Lanewise::lanewise IMPORTED)
  set_target_properties(Lanewise::lanewise PROPERTIES
    IMPORTED_LOCATION "${_lanewise_root}/bin/lanewise")
endif()
unset(_lanewise_root)
