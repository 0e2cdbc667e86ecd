#include "sim/scenario/beat_toml.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/scenario/schedule_toml.hpp"

namespace lanewise::sim {
namespace {

void read_selector_event(const TomlField& field, StepSelector& selector) {
  std::vector<std::string_view> names = get_finding_kind_names();
  names.insert(names.begin(), kSelectorEventNames.begin(), kSelectorEventNames.end());
  const auto index =
      field.parse_with([&](const auto& text) { return parse_choice_index("event", text, names); });
  selector.event = static_cast<SelectorEvent>(std::min(index, kSelectorEventNames.size()));
  if (selector.event == SelectorEvent::Finding)
    selector.finding_kind = parse_finding_kind(names[index]);
}

StepSelector read_step_selector(const TomlField& table) {
  StepSelector selector;
  if (const auto text = table.find("at")) selector.line_text = trim_whitespace(text->get_string());
  if (const auto mnemonic = table.find("ptx"))
    selector.mnemonic_prefix = to_lower_case(mnemonic->get_string());
  if (const auto event = table.find("on")) {
    read_selector_event(*event, selector);
  } else if (table.find("compare")) {
    selector.event = SelectorEvent::Finish;
  } else if (selector.line_text.empty() && selector.mnemonic_prefix.empty()) {
    table.throw_error(
        R"(a beat requires a step selector: on = "EVENT", at = "text of a line", or both)");
  }
  if (const auto block = table.find("block")) selector.block = {block->get_integer<u64>()};
  if (const auto warp = table.find("warp")) selector.warp = {warp->get_integer<u32>(0, 31)};
  if (const auto lane = table.find("lane"))
    selector.lane = lane->get_integer<u32>(0, kWarpSize - 1);
  if (const auto nth = table.find("nth")) {
    const bool is_last =
        nth->get_type() == TomlField::Type::String && to_lower_case(nth->get_string()) == "last";
    if (!is_last && nth->get_type() != TomlField::Type::Integer)
      nth->throw_expected(R"(a positive integer or "last")");
    selector.occurrence = is_last ? std::nullopt : std::optional(nth->get_integer<u64>(1));
  }

  if (selector.event == SelectorEvent::Launch || selector.event == SelectorEvent::Finish) {
    for (const char* key : {"at", "ptx", "block", "warp", "lane", "nth"}) {
      if (const auto field = table.find(key)) {
        field->throw_error(fmt::format("{} is not allowed in a launch or finish beat", key));
      }
    }
  }
  return selector;
}

Beat read_beat(const TomlField& table, const Scenario& scenario,
               std::size_t previous_variant_index) {
  table.reject_unknown_keys({"variant", "on", "at", "ptx", "block", "warp", "lane", "nth", "say",
                             "ask", "highlight", "zoom", "array", "columns", "show", "compare"});
  Beat beat{.variant_index = previous_variant_index,
            .selector = read_step_selector(table),
            .input_location = table.format_location()};
  if (const auto variant = table.find("variant")) {
    std::vector<std::string_view> names(scenario.variants.size());
    std::ranges::transform(scenario.variants, names.begin(), &Variant::name);
    beat.variant_index = variant->get_enum<std::size_t>(names);
  }
  beat.caption = trim_whitespace(table.get_required("say").get_string());
  if (const auto question = table.find("ask"))
    beat.question = trim_whitespace(question->get_string());
  if (const auto lanes = table.find("highlight")) beat.highlighted_lanes = read_lane_mask(*lanes);
  if (const auto zoom = table.find("zoom")) {
    beat.first_zoomed_lane = zoom->get_integer<u32>(0, kWarpSize - kZoomedLaneCount);
  }
  if (const auto array = table.find("array")) beat.array_name = array->get_string();
  if (const auto columns = table.find("columns"))
    beat.column_count = columns->get_integer<u32>(1, 64);
  if (const auto panels = table.find("show")) {
    for (const TomlField& item : panels->get_items())
      beat.panels.insert(item.get_enum<LessonPanel>(kLessonPanelNames));
  }
  if (const auto metrics = table.find("compare")) {
    for (const TomlField& item : metrics->get_items()) {
      beat.compared_metrics.push_back(item.get_enum<RunMetric>(kRunMetricNames));
    }
    if (beat.compared_metrics.size() > 3) metrics->throw_expected("at most three metrics");
  }
  return beat;
}

}  // namespace

std::vector<Beat> read_beats(const TomlField& tables, const Scenario& scenario) {
  std::vector<Beat> beats;
  for (const TomlField& table : tables.get_items()) {
    beats.push_back(read_beat(table, scenario, beats.empty() ? 0 : beats.back().variant_index));
  }
  return beats;
}

}  // namespace lanewise::sim
