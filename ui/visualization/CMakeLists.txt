# No graphics library: a host supplies a CanvasBackend.
lanewise_library(lanewise_visualization lanewise_advice lanewise_hardware lanewise_lesson)

# These directories share most of their headers and templates, so they are one translation unit.
file(GLOB drawing_sources CONFIGURE_DEPENDS drawing/*.cpp components/*.cpp diagrams/*.cpp slides/*.cpp)
set_source_files_properties(${drawing_sources} PROPERTIES UNITY_GROUP drawing)
