# No CUDA header is on the include path: the API shims translate to this layer's own types.
lanewise_library(lanewise_device lanewise_engine)
target_link_libraries(lanewise_device PRIVATE lz4::lz4 zstd::libzstd_shared stdc++exp ${CMAKE_DL_LIBS})
# See host_stack.cpp.
target_link_options(lanewise_device INTERFACE LINKER:--wrap=dl_iterate_phdr)
