#pragma once

#include <cstdio>
#include <string_view>

namespace lanewise::ui {

/// Writes `text` and flushes `stream`. Throws InputError if a write to standard output fails.
void write_text(std::FILE* stream, std::string_view text);

}  // namespace lanewise::ui
