#pragma once

#include <string>

#include "ui/report/report.hpp"

namespace lanewise::ui {

/// Returns a SARIF 2.1.0 log. Paths inside the current directory are relative to it.
std::string format_sarif(const Report& report);

}  // namespace lanewise::ui
