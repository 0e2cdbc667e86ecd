#pragma once

#include "sim/machine/decode/op_builder.hpp"

namespace lanewise::sim {

/// Adds the kernel and the functions that it may call to Program::functions, and assigns an address
/// to every variable that they use. Throws InputError if the variables exceed a GPU's memory
/// limits.
void lay_out_program(const LoadedModule& loaded_module, const ptx::Function& kernel,
                     DecodeContext& context);

}  // namespace lanewise::sim
