lanewise_library(lanewise_common lanewise_report lanewise_journal lanewise_cuda lanewise_gpu_runner)
target_link_libraries(lanewise_common PRIVATE CLI11::CLI11 reproc++)
# CLI11 parses a few arguments once, and -O2 would double its compile time.
lanewise_source_options(SOURCES options/command_line_parser.cpp OPTIONS $<$<CONFIG:Release>:-Og>)
