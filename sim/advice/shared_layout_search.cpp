#include "sim/advice/shared_layout_search.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include <fmt/ranges.h>

#include "sim/check/name_formatting.hpp"
#include "sim/explore/unchecked_simulation.hpp"

namespace lanewise::sim {
namespace {

constexpr u64 kMaxReplayedSteps = 1'000'000;
/// An array with more distinct access patterns is too irregular for any layout to help.
constexpr std::size_t kMaxPatterns = 4096;
constexpr u32 kMaxRowElements = 1024;

struct ArrayAccessPattern {
  /// Relative to the start of the array; 0 for inactive lanes.
  Row<u32> offsets{};
  u32 lanes = 0;
  u32 size = 0;
  BankAccessKind access = BankAccessKind::Load;

  friend auto operator<=>(const ArrayAccessPattern&, const ArrayAccessPattern&) = default;
};

struct SharedArrayProfile {
  NamedArray array;
  std::map<ArrayAccessPattern, u64> pattern_counts;
  std::optional<Pc> first_conflict_site;
  /// The bytes that must stay contiguous: an element, or the widest access.
  u32 unit_bytes = 1;
};

class SharedArrayProfiler final : public Observer {
 public:
  std::map<std::pair<u64, std::string>, SharedArrayProfile> profiles;

  void on_access(const Machine& machine, const AccessEvent& event) override {
    if (event.space != ptx::Space::Shared || event.copy_stage == CopyStage::Completed) return;
    const auto array =
        find_array(machine.get_launch(), event.space, event.min_offset, event.actor.pc);
    if (!array || !array->contains(event.min_offset) || !array->contains(event.max_offset)) return;
    SharedArrayProfile& profile =
        profiles.try_emplace({array->start_address, array->get_name()}, *array).first->second;
    profile.unit_bytes = std::max(profile.unit_bytes, event.size_bytes);
    if (event.kind == AccessKind::Atomic || event.cost == 0 ||
        profile.pattern_counts.size() > kMaxPatterns)
      return;
    const bool is_matrix = machine.get_program().get_op(event.actor.pc).kind == OpKind::WarpWide;
    ArrayAccessPattern pattern{.lanes = event.actor.lanes.get_bits(),
                               .size = event.size_bytes,
                               .access = is_matrix && event.size_bytes == 16
                                             ? BankAccessKind::Matrix
                                         : event.kind == AccessKind::Read ? BankAccessKind::Load
                                                                          : BankAccessKind::Store};
    for (const u32 lane : event.actor.lanes)
      pattern.offsets[lane] = event.offsets[lane] - array->start_address;
    ++profile.pattern_counts[pattern];
    if (!profile.first_conflict_site && event.cost > event.ideal_cost &&
        machine.get_program().is_user_code(event.actor.site)) {
      profile.first_conflict_site = event.actor.site;
    }
  }
};

/// Searches the layouts of one array. Indices are flat element indices, whatever its dimensions.
class LayoutOptimizer {
 public:
  LayoutOptimizer(const SharedArrayProfile& profile, BankLayout banks)
      : profile_(profile),
        banks_(banks),
        name_(profile.array.get_name()),
        extents_(profile.array.declaration->extents),
        element_bytes_(profile.array.declaration->element_size != 0
                           ? profile.array.declaration->element_size
                           : profile.unit_bytes),
        elements_per_access_(std::max(1U, profile.unit_bytes / element_bytes_)),
        element_count_(static_cast<u32>(profile.array.size_bytes / element_bytes_)) {
    for (const auto& [pattern, count] : profile.pattern_counts) {
      const BankAccessCost cost = compute_cost(pattern, [](u32 index) { return index; });
      current_wavefronts_ += count * cost.wavefront_count;
      ideal_wavefronts_ += count * cost.ideal_wavefront_count;
    }
  }

  std::optional<LayoutSuggestion> find_best_padding() const {
    LayoutCandidate best{current_wavefronts_};
    const u32 max_padding =
        std::max(elements_per_access_, banks_.bank_count * banks_.width_bytes / element_bytes_ / 2);
    for (u32 padding = elements_per_access_; padding <= max_padding;
         padding += elements_per_access_) {
      if (is_multidimensional()) {
        std::vector<u32> padded = extents_;
        padded.back() += padding;
        evaluate_candidate(best, make_padding_mapping(extents_.back(), padding),
                           fmt::format("Declare {0} as {0}[{1}]", name_, fmt::join(padded, "][")));
        continue;
      }
      for (u32 row_length = 2 * elements_per_access_;
           row_length <= std::min(kMaxRowElements, element_count_ / 2); row_length *= 2) {
        if (padding >= row_length) continue;
        evaluate_candidate(
            best, make_padding_mapping(row_length, padding),
            fmt::format("Resize {0} to {1} elements, and use {0}[i + i / {2}{3}] for {0}[i]", name_,
                        element_count_ + (element_count_ - 1) / row_length * padding, row_length,
                        padding == 1 ? "" : fmt::format(" * {}", padding)));
      }
    }
    return make_suggestion(best);
  }

  std::optional<LayoutSuggestion> find_best_swizzle() const {
    LayoutCandidate best{current_wavefronts_};
    const std::string scale =
        elements_per_access_ == 1 ? "" : fmt::format(" * {}", elements_per_access_);
    for (u32 ways = 2; ways <= banks_.bank_count; ways *= 2) {
      const u32 span = ways * elements_per_access_;
      for (u32 rows = 1; rows * span <= kMaxRowElements; rows *= 2) {
        const u32 period = rows * (is_multidimensional() ? extents_.back() : span);
        if ((is_multidimensional() ? extents_.back() : element_count_) % span != 0 ||
            period >= element_count_)
          break;
        const auto map_index = [&](u32 index) {
          return index ^ (index / period % ways * elements_per_access_);
        };
        evaluate_candidate(
            best, map_index,
            is_multidimensional()
                ? fmt::format("Use {0}{1}[r][c ^ (r{2} % {3}{4})] for {0}{1}[r][c]", name_,
                              extents_.size() > 2 ? "[..]" : "",
                              rows == 1 ? "" : fmt::format(" / {}", rows), ways, scale)
                : fmt::format("Use {0}[i ^ (i / {1} % {2}{3})] for {0}[i]", name_, period, ways,
                              scale));
        // With more than two dimensions, `r` restarts in each plane, so the swizzle's period must
        // divide the plane.
        if (extents_.size() > 2 && extents_[extents_.size() - 2] % (2 * rows * ways) != 0) break;
      }
      if (extents_.size() > 2 && extents_[extents_.size() - 2] % (2 * ways) != 0) break;
    }
    return make_suggestion(best);
  }

 private:
  using IndexMapping = std::function<u32(u32)>;
  struct LayoutCandidate {
    u64 wavefronts = 0;
    std::string description;
  };

  bool is_multidimensional() const { return extents_.size() > 1 && extents_.back() != 0; }

  static IndexMapping make_padding_mapping(u32 row_length, u32 padding) {
    return [row_length, padding](u32 index) { return index + index / row_length * padding; };
  }

  BankAccessCost compute_cost(const ArrayAccessPattern& pattern,
                              const IndexMapping& map_index) const {
    Row<u32> addresses{};
    for (const u32 lane : LaneMask(pattern.lanes)) {
      const u32 offset = pattern.offsets[lane];
      addresses[lane] = profile_.array.start_address +
                        map_index(offset / element_bytes_) * element_bytes_ +
                        offset % element_bytes_;
    }
    return count_bank_wavefronts(addresses, LaneMask(pattern.lanes), pattern.size, pattern.access,
                                 banks_);
  }

  /// Replaces `best` if `map_index` costs less. The earlier candidate wins a tie, so callers try
  /// the simplest first.
  void evaluate_candidate(LayoutCandidate& best, const IndexMapping& map_index,
                          std::string description) const {
    if (best.wavefronts == ideal_wavefronts_) return;
    u64 wavefronts = 0;
    for (const auto& [pattern, count] : profile_.pattern_counts) {
      wavefronts += count * compute_cost(pattern, map_index).wavefront_count;
      if (wavefronts >= best.wavefronts) return;
    }
    best = {wavefronts, std::move(description)};
  }

  /// A layout that removes less than half of the excess wavefronts is not suggested.
  std::optional<LayoutSuggestion> make_suggestion(const LayoutCandidate& best) const {
    if (2 * (current_wavefronts_ - best.wavefronts) < current_wavefronts_ - ideal_wavefronts_ ||
        best.description.empty())
      return std::nullopt;
    return LayoutSuggestion{
        .message = fmt::format("{}. The accesses to it then take {} wavefronts instead of {}, {}.",
                               best.description, best.wavefronts, current_wavefronts_,
                               best.wavefronts <= ideal_wavefronts_
                                   ? "with no bank conflicts"
                                   : fmt::format("where {} is ideal", ideal_wavefronts_)),
        .current_wavefronts = current_wavefronts_,
        .suggested_wavefronts = best.wavefronts,
        .ideal_wavefronts = ideal_wavefronts_};
  }

  const SharedArrayProfile& profile_;
  BankLayout banks_;
  std::string name_;
  std::vector<u32> extents_;
  u32 element_bytes_;
  u32 elements_per_access_;
  u32 element_count_;
  u64 current_wavefronts_ = 0;
  u64 ideal_wavefronts_ = 0;
};

}  // namespace

std::vector<LayoutSuggestion> suggest_layouts(const Launch& launch) {
  SharedArrayProfiler profiler;
  UncheckedSimulation(launch, {}).run(profiler, kMaxReplayedSteps);
  std::vector<LayoutSuggestion> layouts;
  for (const auto& [key, profile] : profiler.profiles) {
    if (!profile.first_conflict_site || profile.pattern_counts.size() > kMaxPatterns) continue;
    const LayoutOptimizer optimizer(profile, launch.bank_layout);
    for (std::optional<LayoutSuggestion> layout :
         {optimizer.find_best_padding(), optimizer.find_best_swizzle()}) {
      if (!layout) continue;
      layout->location = launch.program->get_location(*profile.first_conflict_site);
      layouts.push_back(std::move(*layout));
    }
  }
  return layouts;
}

}  // namespace lanewise::sim
