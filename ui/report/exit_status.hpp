#pragma once

#include "support/integer_types.hpp"

namespace lanewise::ui {

/// In increasing order of severity, so that the combined status is the maximum.
enum class ExitStatus : u8 { Clean, Failed, BadInput };

}  // namespace lanewise::ui
