#pragma once

#include <memory>
#include <vector>

#include "ptx/module.hpp"
#include "sim/machine/memory/global_memory.hpp"

namespace lanewise::sim {

/// A module whose global and constant variables have been given addresses.
struct LoadedModule {
  std::shared_ptr<const ptx::Module> module;
  /// One per Module::variables; 0 for variables in other state spaces.
  std::vector<Address> variable_addresses;
  /// The same for the variables of each function.
  std::vector<std::vector<Address>> function_variable_addresses;
};

/// Allocates and initializes the module's variables in `memory`.
LoadedModule load_module(std::shared_ptr<const ptx::Module> module, GlobalMemory& memory);

/// The initializer bytes of `variable`, with relocations applied. Any later bytes of the variable
/// are zero.
std::vector<std::byte> get_initial_value(const ptx::Variable& variable,
                                         const LoadedModule& loaded_module);

}  // namespace lanewise::sim
