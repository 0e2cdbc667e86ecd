#pragma once

#include <exception>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/device/module_table.hpp"

namespace lanewise::cudart {

/// The device code of one translation unit.
struct RegisteredBinary {
  struct ManagedVariable {
    std::string name;
    /// The host pointer that receives the variable's address.
    void** pointer = nullptr;
  };

  /// The `__fatBinC_Wrapper_t` that nvcc's startup code passes.
  const void* fatbin_wrapper = nullptr;
  std::vector<ManagedVariable> managed_variables;
  std::optional<device::ModuleHandle> module;
  /// Why loading failed. It is not tried again, since a program may go on launching.
  std::exception_ptr load_error;
};

/// The runtime API identifies kernels and variables by the host addresses that a program registers
/// at startup. This maps them to a context's modules, which it loads on first use.
class SymbolRegistry {
 public:
  /// `declarations` is appended to the PTX of every module.
  SymbolRegistry(device::ModuleTable& modules, std::string declarations)
      : modules_(modules), declarations_(std::move(declarations)) {}

  RegisteredBinary& add_binary(const void* fatbin_wrapper);
  void add_kernel(const void* host_function, RegisteredBinary& binary, std::string name);
  void add_variable(const void* host_variable, RegisteredBinary& binary, std::string name);

  /// These throw ApiError if the address is not registered.
  device::KernelHandle get_kernel_handle(const void* host_function);
  device::Kernel& get_kernel(const void* host_function) {
    return modules_.get_kernel(get_kernel_handle(host_function));
  }
  device::ModuleTable::Variable get_variable(const void* host_variable);

  device::ModuleHandle load_binary(RegisteredBinary& binary);
  /// Stores the current address of each loaded managed variable in its host pointer.
  void update_managed_pointers();

 private:
  struct Symbol {
    RegisteredBinary* binary = nullptr;
    std::string name;
  };
  struct KernelSymbol : Symbol {
    std::optional<device::KernelHandle> handle;
  };

  std::optional<device::ModuleTable::Variable> find_variable(const void* host_variable);

  device::ModuleTable& modules_;
  std::string declarations_;
  std::list<RegisteredBinary> binaries_;
  std::unordered_map<const void*, KernelSymbol> kernels_;
  std::unordered_map<const void*, Symbol> variables_;
};

}  // namespace lanewise::cudart
