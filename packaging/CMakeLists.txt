# Programs find their files relative to themselves, so the build directory is laid out like a package.
set(share ${PROJECT_BINARY_DIR}/share/lanewise)
file(MAKE_DIRECTORY ${share}/fonts)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scenarios ${share}/scenarios SYMBOLIC)
foreach(font IN LISTS LANEWISE_FONTS)
  cmake_path(GET font FILENAME name)
  file(CREATE_LINK ${font} ${share}/fonts/${name} SYMBOLIC)
endforeach()
if(EXISTS ${LANEWISE_EGL_DRIVER})
  file(CREATE_LINK ${LANEWISE_EGL_DRIVER} ${share}/egl-driver.json SYMBOLIC)
  install(FILES ${LANEWISE_EGL_DRIVER} DESTINATION share/lanewise RENAME egl-driver.json)
  install(FILES ${LANEWISE_EGL_LIBRARY} DESTINATION lib RENAME libEGL_mesa.so.0)
  set(drivers ${LANEWISE_EGL_LIBRARY})
endif()

# ImGui links SDL 2, which opens SDL 3 by name.
find_file(LANEWISE_SDL3 libSDL3.so.0 PATHS $ENV{CONDA_PREFIX}/lib NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(LANEWISE_SDL3)
  file(REAL_PATH ${LANEWISE_SDL3} sdl3)
  install(FILES ${sdl3} DESTINATION lib RENAME libSDL3.so.0)
  list(APPEND drivers ${sdl3})
endif()

add_executable(lanewise-precompile precompile.cpp)
target_link_libraries(lanewise-precompile PRIVATE lanewise_scenario lanewise_cuda)
lanewise_use_profile(lanewise-precompile default)
# So that no lesson waits for a compiler. One that does not compile says so when it is opened.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_custom_command(OUTPUT precompiled.stamp DEPENDS lanewise-precompile
    COMMAND lanewise-precompile ${PROJECT_SOURCE_DIR}/scenarios ${share}/ptx || true
    COMMAND ${CMAKE_COMMAND} -E touch precompiled.stamp
    COMMENT "Compiling the lessons")
  add_custom_target(lanewise-lessons ALL DEPENDS precompiled.stamp)
endif()
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND $<TARGET_FILE:lanewise-precompile>
  [[${PROJECT_SOURCE_DIR}/scenarios]] \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/lanewise/ptx\")")

# Otherwise CMake pads the build tree's RPATH with empty entries, which name the working directory.
set_target_properties(lanewise lanewise-window lanewise-gpu lanewise_api lanewise_cudart PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS lanewise lanewise-window lanewise-gpu lanewise_api
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS lanewise_cudart LIBRARY DESTINATION lib/lanewise)

# INSTALL_RPATH would leave the directory that conda's compiler adds in front.
install(CODE [[
  set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
  foreach(file bin/lanewise bin/lanewise-window bin/lanewise-gpu lib/liblanewise.so)
    file(RPATH_SET FILE "${root}/${file}" NEW_RPATH "$ORIGIN/../lib")
  endforeach()
  file(RPATH_SET FILE "${root}/lib/lanewise/libcudart.so.13" NEW_RPATH "$ORIGIN/..")]])

# Every library that these need, apart from the system's own.
install(CODE "
  cmake_policy(VERSION 4.4)
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR needed CONFLICTING_DEPENDENCIES_PREFIX twice
    EXECUTABLES $<TARGET_FILE:lanewise> $<TARGET_FILE:lanewise-window> $<TARGET_FILE:lanewise-gpu>
    MODULES $<TARGET_FILE:lanewise_cudart> $<TARGET_FILE:lanewise_api> ${drivers}
    PRE_EXCLUDE_REGEXES [[^(ld-linux.*|lib(c|m|dl|rt|pthread))\\.so]]
    POST_EXCLUDE_REGEXES [[^/(usr/)?lib]])
  foreach(name IN LISTS twice_FILENAMES)
    list(GET twice_\${name} 0 first)
    list(APPEND needed \${first})
  endforeach()
  file(INSTALL \${needed} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib\" FOLLOW_SYMLINK_CHAIN)")

# Conda keeps the licences of what it installs. Elsewhere the libraries are the system's, and stay out.
cmake_path(GET xxhash_INCLUDE_DIR PARENT_PATH environment)
if(EXISTS ${environment}/conda-meta)
  install(CODE "
    include([[${CMAKE_CURRENT_SOURCE_DIR}/licences.cmake]])
    install_licences([[${environment}]] \${needed} ${drivers} ${LANEWISE_FONTS})")
endif()

install(FILES ${LANEWISE_FONTS} DESTINATION share/lanewise/fonts)
install(DIRECTORY ../scenarios DESTINATION share/lanewise)
install(DIRECTORY ../ui/api/include DESTINATION .)
install(DIRECTORY ../docs ../third_party DESTINATION share/doc/lanewise PATTERN *.cmake EXCLUDE)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/lanewise)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(LanewiseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES LanewiseConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/LanewiseConfigVersion.cmake
  DESTINATION lib/cmake/Lanewise)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME lanewise-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packaging)
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_BINARY_DIR}/package)
set(CPACK_STRIP_FILES ON)
include(CPack)
