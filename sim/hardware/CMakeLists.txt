lanewise_library(lanewise_hardware lanewise_scenario)

# gpu/ is a library of its own.
get_target_property(sources lanewise_hardware SOURCES)
list(FILTER sources EXCLUDE REGEX "/gpu/[^/]+$")
set_property(TARGET lanewise_hardware PROPERTY SOURCES ${sources})
