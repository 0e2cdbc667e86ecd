lanewise_library(lanewise_scenario lanewise_engine lanewise_recording)
target_link_libraries(lanewise_scenario PRIVATE tomlplusplus::tomlplusplus)

# On its way to a correct error message, toml++ 3.3 fails an assertion on "[=" and reaches a case
# that it marks unreachable on an unquoted "é". A release build has neither check.
lanewise_source_options(SOURCES toml_field.cpp OPTIONS -DTOML_ENABLE_FORMATTERS=0
  "$<$<CONFIG:Sanitize>:-DTOML_ASSERT(x)=>" $<$<CONFIG:Sanitize>:-fno-sanitize=unreachable>)
