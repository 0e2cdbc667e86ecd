lanewise_library(lanewise_ptx lanewise_support)

# cuda/ is a library of its own.
get_target_property(sources lanewise_ptx SOURCES)
list(FILTER sources EXCLUDE REGEX "/cuda/[^/]+$")
set_property(TARGET lanewise_ptx PROPERTY SOURCES ${sources})
