#include "sim/machine/loaded_module.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "sim/machine/device_spec.hpp"
#include "sim/machine/memory/address_windows.hpp"
#include "support/input_error.hpp"

namespace lanewise::sim {
namespace {

/// The total is limited because each allocation needs a page table, even if it is never used.
void check_total_variable_size(const ptx::Module& module) {
  u64 total_bytes = 0;
  const auto add_size = [&](const ptx::Variable& variable) { total_bytes += variable.size; };
  std::ranges::for_each(module.variables, add_size);
  for (const ptx::Function& function : module.functions)
    std::ranges::for_each(function.variables, add_size);
  if (total_bytes > kDeviceSpec.global_memory_bytes) {
    throw InputError(
        fmt::format("{}: the variables total {} bytes, more than {} GiB of global memory",
                    module.name, total_bytes, kDeviceSpec.global_memory_bytes >> 30U));
  }
}

std::vector<Address> allocate_variables(const std::vector<ptx::Variable>& variables,
                                        GlobalMemory& memory) {
  std::vector<Address> addresses(variables.size());
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const ptx::Variable& variable = variables[index];
    const bool is_in_global_memory =
        variable.space == ptx::Space::Global || variable.space == ptx::Space::Const;
    if (is_in_global_memory && !variable.is_extern) {
      addresses[index] = memory.allocate(variable.size, variable.declaration);
    }
  }
  return addresses;
}

void initialize_variables(const std::vector<ptx::Variable>& variables,
                          const std::vector<Address>& addresses, const LoadedModule& loaded_module,
                          GlobalMemory& memory) {
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (addresses[index] == Address{}) continue;
    memory.write(addresses[index], get_initial_value(variables[index], loaded_module));
  }
}

}  // namespace

std::vector<std::byte> get_initial_value(const ptx::Variable& variable,
                                         const LoadedModule& loaded_module) {
  std::vector<std::byte> bytes = variable.initial_bytes;
  for (const ptx::Relocation& relocation : variable.relocations) {
    const ptx::Operand& target = relocation.target;
    const u64 address = target.kind == ptx::Operand::Kind::Function
                            ? kFunctionWindowBase + target.index
                            : loaded_module.variable_addresses[target.index].value + target.value;
    bytes.resize(std::max<u64>(bytes.size(), relocation.offset + relocation.size));
    std::ranges::copy(
        std::as_bytes(std::span(&address, 1)).subspan(relocation.first_byte, relocation.size),
        &bytes[relocation.offset]);
  }
  return bytes;
}

LoadedModule load_module(std::shared_ptr<const ptx::Module> module, GlobalMemory& memory) {
  check_total_variable_size(*module);
  LoadedModule loaded_module{.module = std::move(module)};
  loaded_module.variable_addresses = allocate_variables(loaded_module.module->variables, memory);
  initialize_variables(loaded_module.module->variables, loaded_module.variable_addresses,
                       loaded_module, memory);
  for (const ptx::Function& function : loaded_module.module->functions) {
    loaded_module.function_variable_addresses.push_back(
        allocate_variables(function.variables, memory));
    initialize_variables(function.variables, loaded_module.function_variable_addresses.back(),
                         loaded_module, memory);
  }
  return loaded_module;
}

}  // namespace lanewise::sim
