#include "sim/lesson/step_matcher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ptx/source_line.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

bool line_contains(const Program& program, ptx::Location location, std::string_view text) {
  return text.empty() || get_line_text(program, location).contains(text);
}

bool is_access(const Event& event, AccessKind kind, std::optional<ptx::Space> space = {}) {
  const auto* access = std::get_if<AccessEvent>(&event);
  return access != nullptr && access->kind == kind && (!space || access->space == space);
}

bool is_collective_of_kind(const Event& event, OpKind kind) {
  const auto* collective = std::get_if<CollectiveEvent>(&event);
  return collective != nullptr && collective->kind == kind;
}

bool is_divergent_branch_event(const Event& event) {
  const auto* branch = std::get_if<BranchEvent>(&event);
  return branch != nullptr && branch->is_divergent();
}

bool matches_event_kind(const Event& event, SelectorEvent kind) {
  using ptx::Space;
  switch (kind) {
    case SelectorEvent::Step: return std::holds_alternative<InstructionEvent>(event);
    case SelectorEvent::Read: return is_access(event, AccessKind::Read);
    case SelectorEvent::Write: return is_access(event, AccessKind::Write);
    case SelectorEvent::SharedRead: return is_access(event, AccessKind::Read, Space::Shared);
    case SelectorEvent::SharedWrite: return is_access(event, AccessKind::Write, Space::Shared);
    case SelectorEvent::GlobalRead: return is_access(event, AccessKind::Read, Space::Global);
    case SelectorEvent::GlobalWrite: return is_access(event, AccessKind::Write, Space::Global);
    case SelectorEvent::Atomic: return is_access(event, AccessKind::Atomic);
    case SelectorEvent::Split: return is_divergent_branch_event(event);
    case SelectorEvent::Merge: return std::holds_alternative<MergeEvent>(event);
    case SelectorEvent::Arrive: return std::holds_alternative<BarrierArrivalEvent>(event);
    case SelectorEvent::Release: return std::holds_alternative<BarrierReleaseEvent>(event);
    case SelectorEvent::SyncWarp: return is_collective_of_kind(event, OpKind::SyncWarp);
    case SelectorEvent::Shuffle: return is_collective_of_kind(event, OpKind::Shuffle);
    case SelectorEvent::Vote: return is_collective_of_kind(event, OpKind::Vote);
    case SelectorEvent::Match: return is_collective_of_kind(event, OpKind::Match);
    case SelectorEvent::Redux: return is_collective_of_kind(event, OpKind::Redux);
    case SelectorEvent::Fence: return std::holds_alternative<FenceEvent>(event);
    default: return false;
  }
}

bool matches_actor(const StepSelector& selector, const Program& program, const Actor& actor) {
  return actor.lanes.any() && selector.block.value_or(actor.block) == actor.block &&
         selector.warp.value_or(actor.warp) == actor.warp &&
         (!selector.lane || actor.lanes.contains(*selector.lane)) &&
         program.get_op_info(actor.pc).get_mnemonic().starts_with(selector.mnemonic_prefix) &&
         line_contains(program, program.get_location(actor.site), selector.line_text);
}

}  // namespace

const Actor* get_event_actor(const Event& event) {
  return std::visit(
      [](const auto& typed_event) -> const Actor* {
        if constexpr (requires { typed_event.actor; }) return &typed_event.actor;
        return nullptr;
      },
      event);
}

std::string_view get_line_text(const Program& program, ptx::Location location) {
  if (location.file >= program.module->files.size()) return {};
  return trim_whitespace(ptx::get_source_line(*program.module, location));
}

const Event* find_matching_event(const StepSelector& selector, const Program& program,
                                 std::span<const Event> events) {
  for (const Event& event : events) {
    if (!matches_event_kind(event, selector.event)) continue;
    // A barrier release has no actor, so it is attributed to the warp whose instruction caused it.
    const Actor* actor =
        get_event_actor(get_event_actor(event) != nullptr ? event : events.front());
    if (actor != nullptr && matches_actor(selector, program, *actor)) return &event;
  }
  return nullptr;
}

bool matches_finding(const StepSelector& selector, const Program& program, const Finding& finding) {
  const auto is_on_line = [&](const FindingLocation& finding_location) {
    return line_contains(program, finding_location.source_location, selector.line_text);
  };
  return selector.event == SelectorEvent::Finding && finding.kind == selector.finding_kind &&
         (selector.line_text.empty() || std::ranges::any_of(finding.locations, is_on_line));
}

std::string describe_selector(const StepSelector& selector) {
  std::string text(selector.event == SelectorEvent::Finding
                       ? get_name(selector.finding_kind)
                       : kSelectorEventNames[static_cast<std::size_t>(selector.event)]);
  if (!selector.mnemonic_prefix.empty()) text += fmt::format(" by {}", selector.mnemonic_prefix);
  if (!selector.line_text.empty()) text += fmt::format(" at \"{}\"", selector.line_text);
  if (selector.lane) text += fmt::format(" with lane {}", *selector.lane);
  if (selector.warp) text += fmt::format(" in warp {}", selector.warp->value);
  if (selector.block) text += fmt::format(" in block {}", selector.block->value);
  return text;
}

}  // namespace lanewise::sim
