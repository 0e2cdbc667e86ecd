#include "sim/device/module_table.hpp"

#include <algorithm>

#include "ptx/kernel_lookup.hpp"
#include "ptx/parser.hpp"

namespace lanewise::device {
namespace {

auto& get_table_entry(auto& entries, AddressArgument handle) {
  if (handle.value == 0 || handle.value > entries.size())
    throw ApiError(ErrorCode::InvalidHandle, handle, "does not exist");
  return entries[handle.value - 1];
}

}  // namespace

ModuleHandle ModuleTable::load_module(const std::shared_ptr<const ptx::Module>& module) {
  modules_.push_back(memory_.allocate_variables(module));
  return {modules_.size()};
}

KernelHandle ModuleTable::find_kernel(ModuleHandle module, std::string_view name) {
  const sim::LoadedModule& loaded = get_table_entry(modules_, {"module", module.value});
  const ptx::Function& function = ptx::find_kernel(*loaded.module, name);
  const auto [entry, is_new] =
      kernel_handles_.try_emplace({module, &function}, KernelHandle{kernels_.size() + 1});
  if (is_new) kernels_.push_back({&loaded, &function});
  return entry->second;
}

Kernel& ModuleTable::get_kernel(KernelHandle handle) {
  KernelEntry& entry = get_table_entry(kernels_, {"kernel", handle.value});
  if (!entry.decoded_kernel) entry.decoded_kernel.emplace(*entry.module, *entry.function);
  return *entry.decoded_kernel;
}

std::optional<ModuleTable::Variable> ModuleTable::find_variable(ModuleHandle module,
                                                                std::string_view name) const {
  const sim::LoadedModule& loaded = get_table_entry(modules_, {"module", module.value});
  const auto& variables = loaded.module->variables;
  const auto variable = std::ranges::find(variables, name, &ptx::Variable::name);
  if (variable == variables.end()) return std::nullopt;
  void* pointer = get_pointer(loaded.variable_addresses[variable - variables.begin()]);
  // Extern and shared variables have no global address.
  if (pointer == nullptr) return std::nullopt;
  return Variable{pointer, variable->size};
}

void ModuleTable::reload_modules() {
  for (KernelEntry& entry : kernels_) entry.decoded_kernel.reset();
  for (sim::LoadedModule& loaded : modules_) loaded = memory_.allocate_variables(loaded.module);
}

}  // namespace lanewise::device
