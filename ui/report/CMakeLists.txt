lanewise_library(lanewise_report lanewise_advice lanewise_hardware)
target_compile_definitions(lanewise_report PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
