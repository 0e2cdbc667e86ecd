# The protocol between the command line and a shim in the user's process.
add_library(lanewise_journal STATIC journal.cpp)
target_link_libraries(lanewise_journal PUBLIC lanewise_advice)
lanewise_use_profile(lanewise_journal default)

# What the shims of all APIs share.
add_library(lanewise_shim STATIC fault_handlers.cpp host_process.cpp journal_writer.cpp
  page_guard.cpp program_threads.cpp run_reporter.cpp system_call_buffers.cpp x86_access_size.cpp)
lanewise_unity_build(lanewise_shim)
lanewise_use_profile(lanewise_shim default)
target_link_libraries(lanewise_shim PUBLIC lanewise_device lanewise_journal)

add_subdirectory(cudart)
