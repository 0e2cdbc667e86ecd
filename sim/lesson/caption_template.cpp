#include "sim/lesson/caption_template.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "sim/lesson/step_matcher.hpp"
#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// Maps the placeholder names of a step, or of one of its lanes, to their values.
using PlaceholderTable = std::map<std::string_view, std::string>;

std::string look_up_placeholder(const PlaceholderTable& table, std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto& entry : table) names.push_back(entry.first);
  return table.at(names[parse_choice_index("placeholder for this step", name, names)]);
}

template <class EventType>
const EventType* find_event(const CaptionContext& context) {
  if (const EventType* matched = std::get_if<EventType>(context.matched_event)) return matched;
  for (const Event& event : context.events) {
    if (const EventType* typed_event = std::get_if<EventType>(&event)) return typed_event;
  }
  return nullptr;
}

const Actor* find_actor(const CaptionContext& context) {
  if (const Actor* matched =
          context.matched_event != nullptr ? sim::get_event_actor(*context.matched_event) : nullptr)
    return matched;
  if (const auto* collective = find_event<CollectiveEvent>(context)) return &collective->actor;
  const auto* instruction = find_event<InstructionEvent>(context);
  return instruction != nullptr ? &instruction->actor : nullptr;
}

u64 parse_index(std::string_view digits) {
  if (const std::optional<u64> index = parse_unsigned(digits)) return *index;
  throw InputError(fmt::format("expected an index, got \"{}\"", digits));
}

std::string format_rounded(double number) {
  return std::abs(number) < 1000 ? fmt::format("{:.3g}", number) : fmt::format("{:.6g}", number);
}

std::string format_memory_value(const Machine& machine, BlockId block, const NamedArray& array,
                                u64 address) {
  const ptx::Type type = to_element_type(array.declaration->scalar_type.value_or(ptx::Type::S32))
                             .value_or(ptx::Type::S32);
  TypedArray value{type, std::vector<std::byte>(ptx::get_type_size(type))};
  if (!array.contains(address, value.bytes.size())) {
    throw InputError(fmt::format("{} is out of bounds", array.format_element(address)));
  }
  if (machine.get_memory().contains_range(Address{address}, value.bytes.size())) {
    machine.get_memory().read(Address{address}, value.bytes);
  } else if (const Block* owner = machine.find_block(block)) {
    std::copy_n(&owner->shared_memory.at(address), value.bytes.size(), value.bytes.begin());
  } else {
    throw InputError(fmt::format("block {} is not running", block.value));
  }
  const auto number = static_cast<double>(value.get_number(0));
  return number == std::trunc(number) ? value.format_element(0) : format_rounded(number);
}

/// Formats the value of an element such as "out[3]". The index counts scalars.
std::string format_array_element(const Machine& machine, BlockId block, std::string_view text) {
  const std::size_t open_bracket = text.find('[');
  const NamedArray array = get_array_by_name(machine.get_launch(), text.substr(0, open_bracket));
  const u64 index = parse_index(text.substr(open_bracket + 1, text.size() - open_bracket - 2));
  if (index >= array.size_bytes)
    throw InputError(fmt::format("index {} is out of bounds for {}, which has {} bytes", index,
                                 array.get_name(), array.size_bytes));
  return format_memory_value(
      machine, block, array,
      array.start_address +
          index * ptx::get_type_size(array.declaration->scalar_type.value_or(ptx::Type::S32)));
}

PlaceholderTable make_step_placeholders(const CaptionContext& context) {
  const Launch& launch = context.machine.get_launch();
  PlaceholderTable table;
  const auto add_placeholder = [&](std::string_view name, const auto& value) {
    table[name] = fmt::to_string(value);
  };
  add_placeholder("blocks", launch.grid.count());
  add_placeholder("threads", launch.block.count());
  add_placeholder("warps", u64{launch.get_warps_per_block()});
  if (const Actor* actor = find_actor(context)) {
    add_placeholder("block", actor->block.value);
    add_placeholder("warp", actor->warp.value);
    add_placeholder("line", context.machine.get_program().get_location(actor->site).line);
    add_placeholder("active", actor->lanes.count());
    add_placeholder("idle", kWarpSize - actor->lanes.count());
    add_placeholder("lanes", format_lanes(actor->lanes));
  }
  if (const auto* access = find_event<AccessEvent>(context)) {
    const bool is_shared = access->space == ptx::Space::Shared;
    add_placeholder(is_shared ? "wavefronts" : "sectors", access->cost);
    add_placeholder("ideal", access->ideal_cost);
    add_placeholder("bytes", access->size_bytes * access->actor.lanes.count());
    if (!is_shared) add_placeholder("fetched", access->cost * kSectorBytes);
  }
  if (const auto* branch = find_event<BranchEvent>(context)) {
    const u32 taken_count = branch->taken_lanes.count();
    add_placeholder("fewer", std::min(taken_count, branch->actor.lanes.count() - taken_count));
    add_placeholder("more", std::max(taken_count, branch->actor.lanes.count() - taken_count));
  }
  if (const auto* release = find_event<BarrierReleaseEvent>(context)) {
    add_placeholder("arrived", std::popcount(release->arrived_warp_mask));
  }
  if (const auto* arrival = find_event<BarrierArrivalEvent>(context)) {
    add_placeholder("arrived", arrival->arrived_warp_count);
    add_placeholder("expected", arrival->expected_warp_count);
  }
  if (context.finding) {
    add_placeholder("finding", context.finding->message);
    if (context.finding->memory_location)
      add_placeholder("cell", context.finding->memory_location->name);
    for (std::size_t k = 0; k < std::min<std::size_t>(context.finding->locations.size(), 2); ++k) {
      // The access of a hazard is its last location, since a wait may precede it.
      const bool is_hazard_access = k == 1 && context.finding->kind == FindingKind::AsyncHazard;
      const std::vector<FindingLocation>& locations = context.finding->locations;
      if (const auto& thread = (is_hazard_access ? locations.back() : locations[k]).thread) {
        add_placeholder(k == 0 ? "first" : "second", format_thread(launch, *thread));
      }
    }
  }
  return table;
}

PlaceholderTable make_lane_placeholders(const CaptionContext& context, u64 lane_index) {
  const Actor* actor = find_actor(context);
  if (actor == nullptr || lane_index >= kWarpSize || !actor->lanes.contains(lane_index)) {
    throw InputError(fmt::format("lane {} is not active in this step", lane_index));
  }
  const auto lane = static_cast<u32>(lane_index);
  const Launch& launch = context.machine.get_launch();
  PlaceholderTable table = {{"thread", format_thread(launch, actor->get_thread_id(lane))}};
  if (const auto* access = find_event<AccessEvent>(context)) {
    const u64 address = access->base.value + access->offsets[lane];
    if (const auto array = find_array(launch, access->space, address, access->actor.pc)) {
      table["cell"] = array->format_element(address);
      table["value"] = format_memory_value(context.machine, access->owner_block, *array, address);
    }
    if (access->space == ptx::Space::Shared) {
      table["bank"] = fmt::to_string(launch.bank_layout.get_bank(access->offsets[lane]));
    }
  }
  if (const auto* collective = find_event<CollectiveEvent>(context)) {
    const auto result = static_cast<u32>(collective->results[lane]);
    table["sent"] = fmt::to_string(static_cast<i32>(collective->inputs[lane]));
    table["got"] = fmt::to_string(static_cast<i32>(result));
    table["got_float"] = format_rounded(std::bit_cast<float>(result));
    table["got_mask"] = fmt::format("{:#010x}", result);
    table["got_count"] = fmt::to_string(std::popcount(result));
    if (collective->kind == OpKind::Shuffle) {
      table["source"] = fmt::to_string(collective->source_lanes[lane]);
    }
  }
  return table;
}

std::string evaluate_placeholder(std::string_view placeholder, const CaptionContext& context) {
  const auto is_array_element = [](std::string_view text) {
    return text.ends_with(']') && text.contains('[');
  };
  const std::size_t dot = placeholder.rfind('.');
  if (dot == std::string_view::npos) {
    if (!is_array_element(placeholder))
      return look_up_placeholder(make_step_placeholders(context), placeholder);
    const Actor* actor = find_actor(context);
    return format_array_element(context.machine, actor != nullptr ? actor->block : BlockId{},
                                placeholder);
  }

  const std::string_view scope = placeholder.substr(0, dot);
  const std::string_view name = placeholder.substr(dot + 1);
  constexpr std::string_view kLanePrefix = "lane";
  if (scope.starts_with(kLanePrefix) && scope.size() > kLanePrefix.size() &&
      scope.find_first_not_of("0123456789", kLanePrefix.size()) == std::string_view::npos) {
    return look_up_placeholder(
        make_lane_placeholders(context, parse_index(scope.substr(kLanePrefix.size()))), name);
  }
  const FinishedRun& run = context.get_run(scope);
  if (is_array_element(name)) return format_array_element(run.simulation.get_machine(), {}, name);
  return fmt::to_string(run.totals.get_metric(
      static_cast<RunMetric>(parse_choice_index("metric", name, kRunMetricNames))));
}

}  // namespace

NamedArray get_array_by_name(const Launch& launch, std::string_view name) {
  std::vector<NamedArray> arrays;
  arrays.reserve(launch.program->shared_variables.size() + launch.memory.get_allocations().size());
  for (u32 index = 0; index < launch.program->shared_variables.size(); ++index) {
    arrays.push_back(get_shared_array(launch, index));
  }
  for (const Allocation& allocation : launch.memory.get_allocations()) {
    arrays.push_back(
        {&allocation.get_declaration(), allocation.get_base().value, allocation.size()});
  }
  std::vector<std::string_view> names;
  names.reserve(arrays.size());
  for (const NamedArray& array : arrays) {
    if (array.declaration->name == name) return array;
    names.emplace_back(array.declaration->name);
  }
  return arrays[parse_choice_index("array", name, names)];
}

std::string expand_placeholders(std::string_view caption, const CaptionContext& context) {
  std::string text;
  while (!caption.empty()) {
    const bool is_escaped_brace = caption.starts_with("{{") || caption.starts_with("}}");
    if (is_escaped_brace || caption.front() != '{') {
      text += caption.front();
      caption.remove_prefix(is_escaped_brace ? 2 : 1);
      continue;
    }
    const std::size_t close_brace = caption.find('}');
    if (close_brace == std::string_view::npos)
      throw InputError(
          fmt::format("the placeholder {:?} has no closing brace; {{{{ is a literal brace",
                      caption.substr(0, 40)));
    text += with_error_context(caption.substr(0, close_brace + 1), [&] {
      return evaluate_placeholder(trim_whitespace(caption.substr(1, close_brace - 1)), context);
    });
    caption.remove_prefix(close_brace + 1);
  }
  return text;
}

}  // namespace lanewise::sim
