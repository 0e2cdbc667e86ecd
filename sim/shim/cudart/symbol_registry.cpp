#include "sim/shim/cudart/symbol_registry.hpp"

#include <cerrno>

#include <fatbinary_section.h>
#include <fmt/format.h>

#include "ptx/parser.hpp"
#include "sim/device/fatbin.hpp"
#include "support/input_error.hpp"

namespace lanewise::cudart {
namespace {

const void* unwrap_fatbin(const void* fatbin_wrapper) {
  const auto& wrapper = *static_cast<const __fatBinC_Wrapper_t*>(fatbin_wrapper);
  if (wrapper.magic != FATBINC_MAGIC) {
    throw InputError(fmt::format("the fatbin wrapper's magic number must be {:#x}, got {:#x}",
                                 FATBINC_MAGIC, wrapper.magic));
  }
  if (wrapper.version == FATBINC_LINK_VERSION) {
    throw InputError("separately compiled device code is not supported; build without -rdc or -dc");
  }
  return wrapper.data;
}

}  // namespace

RegisteredBinary& SymbolRegistry::add_binary(const void* fatbin_wrapper) {
  return binaries_.emplace_back(RegisteredBinary{.fatbin_wrapper = fatbin_wrapper});
}

void SymbolRegistry::add_kernel(const void* host_function, RegisteredBinary& binary,
                                std::string name) {
  kernels_[host_function] = {{&binary, std::move(name)}};
}

void SymbolRegistry::add_variable(const void* host_variable, RegisteredBinary& binary,
                                  std::string name) {
  variables_[host_variable] = {&binary, std::move(name)};
}

device::KernelHandle SymbolRegistry::get_kernel_handle(const void* host_function) {
  const auto entry = kernels_.find(host_function);
  if (entry == kernels_.end()) {
    throw device::ApiError(device::ErrorCode::InvalidKernel, {"func", host_function},
                           "is not a __global__ function");
  }
  KernelSymbol& kernel = entry->second;
  if (!kernel.handle)
    kernel.handle = modules_.find_kernel(load_binary(*kernel.binary), kernel.name);
  return *kernel.handle;
}

std::optional<device::ModuleTable::Variable> SymbolRegistry::find_variable(
    const void* host_variable) {
  if (const auto entry = variables_.find(host_variable); entry != variables_.end())
    return modules_.find_variable(load_binary(*entry->second.binary), entry->second.name);
  // Host code refers to a managed variable by its actual address, not by a host shadow symbol.
  for (const RegisteredBinary& binary : binaries_) {
    for (const RegisteredBinary::ManagedVariable& managed : binary.managed_variables) {
      if (binary.module && *managed.pointer == host_variable)
        return modules_.find_variable(*binary.module, managed.name);
    }
  }
  return std::nullopt;
}

device::ModuleTable::Variable SymbolRegistry::get_variable(const void* host_variable) {
  if (const auto variable = find_variable(host_variable)) return *variable;
  throw device::ApiError(device::ErrorCode::InvalidSymbol, {"symbol", host_variable},
                         "is not a __device__ or __constant__ variable");
}

device::ModuleHandle SymbolRegistry::load_binary(RegisteredBinary& binary) {
  if (binary.module) return *binary.module;
  if (binary.load_error) std::rethrow_exception(binary.load_error);
  try {
    std::string text = device::extract_ptx(unwrap_fatbin(binary.fatbin_wrapper)) + declarations_;
    binary.module = modules_.load_module(
        std::make_shared<ptx::Module>(ptx::parse_module(std::move(text), program_invocation_name)));
  } catch (const InputError&) {
    binary.load_error = std::current_exception();
    throw;
  }
  update_managed_pointers();
  return *binary.module;
}

void SymbolRegistry::update_managed_pointers() {
  for (const RegisteredBinary& binary : binaries_) {
    if (!binary.module) continue;
    for (const RegisteredBinary::ManagedVariable& managed : binary.managed_variables) {
      if (const auto variable = modules_.find_variable(*binary.module, managed.name))
        *managed.pointer = variable->pointer;
    }
  }
}

}  // namespace lanewise::cudart
