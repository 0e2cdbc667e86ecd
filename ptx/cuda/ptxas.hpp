#pragma once

#include "ptx/assembler.hpp"

namespace lanewise::ptx {

/// The Assembler that runs the toolkit's ptxas, for sm_90 or for the module's target if that is
/// sm_90a or later. Its result is cached on disk, and does not depend on the paths of source files.
std::optional<ModuleResources> assemble_with_ptxas(const Module& module);

}  // namespace lanewise::ptx
