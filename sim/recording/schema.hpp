#pragma once

// The serialization schema of a recording. Files of format 1 must always load, so a key keeps its
// name and meaning even if its member is renamed, and new keys are optional.

#include <array>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json_fwd.hpp>

#include "ptx/debug/declaration_json.hpp"
#include "sim/machine/launch.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::ptx {

void to_json(nlohmann::json& json, const SourceFile& file);
void from_json(const nlohmann::json& json, SourceFile& file);

}  // namespace lanewise::ptx

namespace lanewise::sim {

inline constexpr u64 kRecordedPageBytes = u64{1} << 16;
static_assert(Allocation::kPageBytes % kRecordedPageBytes == 0);

inline constexpr u64 kBitsPerWord = 64;
/// One bit for each byte of a page.
using PageBitmap = std::array<u64, kRecordedPageBytes / kBitsPerWord>;

void to_json(nlohmann::json& json, const Address& address);
void from_json(const nlohmann::json& json, Address& address);

void to_json(nlohmann::json& json, const Dim3& dimensions);
void from_json(const nlohmann::json& json, Dim3& dimensions);

void to_json(nlohmann::json& json, const BankLayout& banks);
void from_json(const nlohmann::json& json, BankLayout& banks);

void to_json(nlohmann::json& json, const GlobalMemory::AllocatorState& allocator);
void from_json(const nlohmann::json& json, GlobalMemory::AllocatorState& allocator);

void to_json(nlohmann::json& json, const ScriptEntry& entry);
void from_json(const nlohmann::json& json, ScriptEntry& entry);

void to_json(nlohmann::json& json, const Schedule& schedule);
void from_json(const nlohmann::json& json, Schedule& schedule);

/// Calls `visitor(name, address)` for each variable. `name` depends only on the PTX.
template <class AnyLoadedModule, class Visitor>
void for_each_variable_address(AnyLoadedModule& loaded_module, Visitor visitor) {
  const ptx::Module& module = *loaded_module.module;
  for (std::size_t k = 0; k < module.variables.size(); ++k) {
    visitor(std::string(module.variables[k].name), loaded_module.variable_addresses[k]);
  }
  for (std::size_t f = 0; f < module.functions.size(); ++f) {
    const ptx::Function& function = module.functions[f];
    std::map<std::string_view, u32> name_counts;
    for (std::size_t k = 0; k < function.variables.size(); ++k) {
      const ptx::Variable& variable = function.variables[k];
      if (variable.space != ptx::Space::Global && variable.space != ptx::Space::Const) continue;
      visitor(fmt::format("{} {} {}", function.name, variable.name, name_counts[variable.name]++),
              loaded_module.function_variable_addresses[f][k]);
    }
  }
}

}  // namespace lanewise::sim
