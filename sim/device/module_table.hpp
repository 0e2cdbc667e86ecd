#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string_view>

#include "sim/device/device_memory.hpp"
#include "sim/device/handles.hpp"
#include "sim/device/kernel.hpp"

namespace lanewise::device {

/// The modules that a context has loaded, and their kernels. A function that takes a handle throws
/// ApiError if it is invalid.
class ModuleTable {
 public:
  /// A `__device__`, `__constant__` or `__managed__` variable.
  struct Variable {
    void* pointer = nullptr;
    u64 size = 0;
  };

  explicit ModuleTable(DeviceMemory& memory) : memory_(memory) {}

  ModuleHandle load_module(const std::shared_ptr<const ptx::Module>& module);
  /// `name` is mangled or C++. Throws InputError if `module` has no such kernel.
  KernelHandle find_kernel(ModuleHandle module, std::string_view name);
  /// Decodes the kernel on first use. The result is valid until `reload_modules`.
  Kernel& get_kernel(KernelHandle handle);
  /// `name` is mangled.
  std::optional<Variable> find_variable(ModuleHandle module, std::string_view name) const;

  /// Restores the initial state of all variables and kernel attributes after all device memory was
  /// released. Handles stay valid, but the variables move.
  void reload_modules();

 private:
  struct KernelEntry {
    const sim::LoadedModule* module = nullptr;
    const ptx::Function* function = nullptr;
    std::optional<Kernel> decoded_kernel;
  };

  DeviceMemory& memory_;
  /// A handle is an index plus 1, so that no handle is null.
  std::deque<sim::LoadedModule> modules_;
  std::deque<KernelEntry> kernels_;
  std::map<std::pair<ModuleHandle, const ptx::Function*>, KernelHandle> kernel_handles_;
};

}  // namespace lanewise::device
