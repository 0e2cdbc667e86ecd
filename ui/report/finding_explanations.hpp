#pragma once

#include <string>
#include <string_view>

namespace lanewise::ui {

/// Returns the explanation of the finding kind `kind_name`, or a list of all kinds if it is empty.
/// Throws InputError.
std::string explain_finding_kind(std::string_view kind_name);

}  // namespace lanewise::ui
