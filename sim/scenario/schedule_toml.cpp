#include "sim/scenario/schedule_toml.hpp"

#include <cmath>

#include <fmt/ranges.h>

#include "sim/scenario/data_spec.hpp"
#include "sim/scenario/toml_field.hpp"

namespace lanewise::sim {
namespace {

bool is_lane_index(std::optional<Number> number) {
  return number && *number == std::trunc(*number) && *number < kWarpSize;
}

/// Parses comma-separated lanes and inclusive ranges, such as "0-3, 8".
LaneMask parse_lane_ranges(std::string_view text) {
  LaneMask lanes;
  for (const std::string_view range : split_and_trim(text, ',')) {
    const std::vector<std::string_view> bounds = split_and_trim(range, '-');
    const std::optional<Number> first = parse_number(bounds.front());
    const std::optional<Number> last = parse_number(bounds.back());
    if (bounds.size() > 2 || !is_lane_index(first) || !is_lane_index(last) || *first > *last) {
      throw InputError(
          fmt::format("expected a lane from 0 to 31 or an ascending range, got \"{}\"", range));
    }
    lanes |= LaneMask::from_lane_count(static_cast<u32>(*last) + 1) -
             LaneMask::from_lane_count(static_cast<u32>(*first));
  }
  return lanes;
}

ScriptEntry read_script_entry(const TomlField& field) {
  ScriptEntry entry;
  if (const auto step = field.find("at_step")) entry.at_step = step->get_integer<u64>();
  if (const auto policy = field.find("schedule")) {
    field.reject_unknown_keys({"at_step", "schedule"});
    entry.action = ScriptAction::Switch;
    entry.policy = policy->get_enum<Policy>(kPolicyNames);
    return entry;
  }
  field.reject_unknown_keys({"at_step", "action", "block", "warp", "lanes", "steps", "until_line"});
  if (const auto action = field.find("action")) {
    // ScriptAction::Switch is excluded: it is written with the `schedule` key.
    entry.action = action->get_enum<ScriptAction>(std::span(kScriptActionNames).first(3));
    if (const auto line = field.find("until_line"); line && entry.action != ScriptAction::Run) {
      line->throw_error(
          fmt::format("until_line requires the action \"run\", got \"{}\"", action->get_string()));
    }
  }
  if (const auto block = field.find("block")) entry.block = {block->get_integer<u64>()};
  if (const auto warp = field.find("warp")) entry.warp = {warp->get_integer<u32>(0, 31)};
  if (const auto steps = field.find("steps")) entry.steps = steps->get_integer<u64>(1);
  if (const auto line = field.find("until_line")) entry.until_line = line->get_integer<u32>(1);
  if (const auto lanes = field.find("lanes")) entry.lanes = read_lane_mask(*lanes);
  return entry;
}

template <class Enum>
std::string format_enum_field(std::string_view key, Enum value,
                              std::span<const std::string_view> names) {
  return fmt::format("{} = \"{}\"", key, names[static_cast<std::size_t>(value)]);
}

std::string to_toml(const ScriptEntry& entry) {
  std::vector<std::string> parts;
  if (entry.at_step != 0) parts.push_back(fmt::format("at_step = {}", entry.at_step));
  if (entry.action == ScriptAction::Switch) {
    parts.push_back(format_enum_field("schedule", entry.policy, kPolicyNames));
  } else {
    if (entry.action != ScriptAction::Run)
      parts.push_back(format_enum_field("action", entry.action, kScriptActionNames));
    parts.push_back(fmt::format("block = {}, warp = {}", entry.block.value, entry.warp.value));
  }
  std::vector<u32> lanes;
  for (const u32 lane : entry.lanes) lanes.push_back(lane);
  if (!entry.lanes.is_full()) parts.push_back(fmt::format("lanes = {}", lanes));
  if (entry.steps) parts.push_back(fmt::format("steps = {}", *entry.steps));
  if (entry.until_line) parts.push_back(fmt::format("until_line = {}", *entry.until_line));
  return fmt::format("  {{ {} }},\n", fmt::join(parts, ", "));
}

}  // namespace

LaneMask read_lane_mask(const TomlField& field) {
  LaneMask lanes;
  for (const TomlField& item : field.get_items()) {
    lanes |= item.get_type() == TomlField::Type::String
                 ? item.parse_with(parse_lane_ranges)
                 : LaneMask::from_lane(item.get_integer<u32>(0, kWarpSize - 1));
  }
  if (lanes.none()) field.throw_expected("at least one lane");
  return lanes;
}

void read_schedule(const TomlField& table, Schedule& schedule) {
  if (const auto policy = table.find("schedule")) {
    schedule.policy = policy->get_enum<Policy>(kPolicyNames);
  }
  if (const auto order = table.find("warp_order")) {
    schedule.warp_order = order->get_enum<WarpOrder>(kWarpOrderNames);
  }
  if (const auto order = table.find("block_order"))
    schedule.block_order = order->get_enum<Order>(kOrderNames);
  if (const auto order = table.find("lane_order"))
    schedule.lane_order = order->get_enum<Order>(kOrderNames);
  if (const auto witness = table.find("witness")) schedule.is_witness = witness->get_bool();
  if (const auto seed = table.find("seed")) schedule.seed = seed->get_integer<u64>();
  if (const auto script = table.find("script")) {
    schedule.script.clear();
    for (const TomlField& entry : script->get_items())
      schedule.script.push_back(read_script_entry(entry));
  }
}

std::string to_toml(const Schedule& schedule) {
  if (schedule == Schedule{}) return "";
  std::string text = fmt::format(
      "{}\n{}\nseed = {}\n", format_enum_field("schedule", schedule.policy, kPolicyNames),
      format_enum_field("warp_order", schedule.warp_order, kWarpOrderNames), schedule.seed);
  for (const auto& [key, order] : {std::pair("block_order", schedule.block_order),
                                   std::pair("lane_order", schedule.lane_order)}) {
    if (order != Order::Ascending) text += format_enum_field(key, order, kOrderNames) + '\n';
  }
  if (schedule.is_witness) text += "witness = true\n";
  if (schedule.script.empty()) return text;
  text += "script = [\n";
  for (const ScriptEntry& entry : schedule.script) text += to_toml(entry);
  return text + "]\n";
}

}  // namespace lanewise::sim
