#pragma once

#include <string>

namespace lanewise::sim::probe {

/// Returns `page` with everything after its "generated" comment regenerated from the opcode tables.
/// Throws InputError if it has no such comment.
std::string regenerate_page(const std::string& page);

}  // namespace lanewise::sim::probe
