#include "sim/recording/schema.hpp"

#include "support/json.hpp"
#include "support/string_utils.hpp"

namespace lanewise::ptx {

void to_json(Json& json, const SourceFile& file) {
  json = {{"path", file.path}, {"text", file.text}, {"is_library", file.is_library}};
}

void from_json(const Json& json, SourceFile& file) {
  json.at("path").get_to(file.path);
  json.at("text").get_to(file.text);
  json.at("is_library").get_to(file.is_library);
}

}  // namespace lanewise::ptx

namespace lanewise::sim {
namespace {

/// Writes an enumerator by name. The first enumerator is the default, and is omitted.
template <class Enum>
void write_enum(Json& json, const char* key, Enum value, std::span<const std::string_view> names) {
  if (value != Enum{}) json[key] = names[static_cast<std::size_t>(value)];
}

template <class Enum>
void read_enum(const Json& json, const char* key, Enum& value,
               std::span<const std::string_view> names) {
  const Json* name = find_member(json, key);
  value = static_cast<Enum>(
      name != nullptr ? parse_choice_index(key, name->get<std::string>(), names) : 0);
}

}  // namespace

void to_json(Json& json, const Address& address) { json = address.value; }
void from_json(const Json& json, Address& address) { read_integer(json, address.value); }

void to_json(Json& json, const Dim3& dimensions) {
  json = {{"x", dimensions.x}, {"y", dimensions.y}, {"z", dimensions.z}};
}

void from_json(const Json& json, Dim3& dimensions) {
  dimensions = {get_integer<u32>(json.at("x")), get_integer<u32>(json.at("y")),
                get_integer<u32>(json.at("z"))};
}

void to_json(Json& json, const BankLayout& banks) {
  json = {{"count", banks.bank_count}, {"width", banks.width_bytes}};
}

void from_json(const Json& json, BankLayout& banks) {
  read_integer(json.at("count"), banks.bank_count);
  read_integer(json.at("width"), banks.width_bytes);
}

void to_json(Json& json, const GlobalMemory::AllocatorState& allocator) {
  json = {{"next", allocator.next_address},
          {"heap", std::vector(allocator.heap_blocks.begin(), allocator.heap_blocks.end())},
          {"heap_bytes", allocator.heap_used_bytes},
          {"heap_limit", allocator.heap_limit_bytes}};
}

void from_json(const Json& json, GlobalMemory::AllocatorState& allocator) {
  const auto heap_blocks = json.at("heap").get<std::vector<Address>>();
  json.at("next").get_to(allocator.next_address);
  allocator.heap_blocks = {heap_blocks.begin(), heap_blocks.end()};
  read_integer(json.at("heap_bytes"), allocator.heap_used_bytes);
  read_integer(json.at("heap_limit"), allocator.heap_limit_bytes);
}

void to_json(Json& json, const ScriptEntry& entry) {
  json = {
      {"block", entry.block.value}, {"warp", entry.warp.value}, {"lanes", entry.lanes.get_bits()}};
  if (entry.steps) json["steps"] = *entry.steps;
  if (entry.until_line) json["until_line"] = *entry.until_line;
  if (entry.at_step != 0) json["at_step"] = entry.at_step;
  write_enum(json, "action", entry.action, kScriptActionNames);
  write_enum(json, "policy", entry.policy, kPolicyNames);
}

void from_json(const Json& json, ScriptEntry& entry) {
  entry = {{get_integer<u64>(json.at("block"))},
           {get_integer<u32>(json.at("warp"))},
           LaneMask(get_integer<u32>(json.at("lanes")))};
  if (const Json* steps = find_member(json, "steps")) read_integer(*steps, entry.steps.emplace());
  if (const Json* until_line = find_member(json, "until_line"))
    read_integer(*until_line, entry.until_line.emplace());
  if (const Json* at_step = find_member(json, "at_step")) read_integer(*at_step, entry.at_step);
  read_enum(json, "action", entry.action, kScriptActionNames);
  read_enum(json, "policy", entry.policy, kPolicyNames);
}

void to_json(Json& json, const Schedule& schedule) {
  json = {{"policy", get_name(schedule.policy)},
          {"warp_order", kWarpOrderNames[static_cast<std::size_t>(schedule.warp_order)]},
          {"seed", schedule.seed},
          {"script", schedule.script}};
  write_enum(json, "block_order", schedule.block_order, kOrderNames);
  write_enum(json, "lane_order", schedule.lane_order, kOrderNames);
  if (schedule.is_witness) json["witness"] = true;
}

void from_json(const Json& json, Schedule& schedule) {
  read_integer(json.at("seed"), schedule.seed);
  json.at("script").get_to(schedule.script);
  schedule.is_witness = json.value("witness", false);
  read_enum(json, "policy", schedule.policy, kPolicyNames);
  read_enum(json, "warp_order", schedule.warp_order, kWarpOrderNames);
  read_enum(json, "block_order", schedule.block_order, kOrderNames);
  read_enum(json, "lane_order", schedule.lane_order, kOrderNames);
}

}  // namespace lanewise::sim
