#pragma once

#include <string>

#include "ui/report/report.hpp"

namespace lanewise::ui {

/// Returns the JSON report whose format docs/command-line.md describes.
std::string format_json(const Report& report);

}  // namespace lanewise::ui
