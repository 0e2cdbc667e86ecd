lanewise_library(lanewise_check lanewise_machine)
# As for the machine.
target_compile_options(lanewise_check PRIVATE -mpopcnt -mtune=skylake)
