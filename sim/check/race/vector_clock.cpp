#include "sim/check/race/vector_clock.hpp"

#include <algorithm>
#include <vector>

namespace lanewise::sim {

constexpr u32 kFanout = 4;

/// The clock entries of one block: a lower bound for all its threads, and per-lane times for some
/// warps.
struct BlockTimes {
  struct WarpTimes {
    WarpId id;
    Row<LogicalTime> lane_times{};
  };

  LogicalTime block_time = 0;
  std::vector<WarpTimes> warps;

  bool dominates(const BlockTimes& other) const {
    if (block_time < other.block_time) return false;
    for (const WarpTimes& other_warp : other.warps) {
      const auto own_entry = std::ranges::find(warps, other_warp.id, &WarpTimes::id);
      for (u32 lane = 0; lane < kWarpSize; ++lane) {
        const LogicalTime time = own_entry == warps.end()
                                     ? block_time
                                     : std::max(block_time, own_entry->lane_times[lane]);
        if (time < other_warp.lane_times[lane]) return false;
      }
    }
    return true;
  }
};
using BlockTimesPtr = std::shared_ptr<const BlockTimes>;

BlockTimesPtr join_block_times(const BlockTimesPtr& a, const BlockTimesPtr& b) {
  if (a == b || !b) return a;
  if (!a || b->dominates(*a)) return b;
  if (a->dominates(*b)) return a;
  auto joined = std::make_shared<BlockTimes>(*a);
  joined->block_time = std::max(a->block_time, b->block_time);
  for (const BlockTimes::WarpTimes& other_warp : b->warps) {
    const auto own_entry =
        std::ranges::find(joined->warps, other_warp.id, &BlockTimes::WarpTimes::id);
    if (own_entry == joined->warps.end()) {
      joined->warps.push_back(other_warp);
    } else {
      join_lane_times(own_entry->lane_times, other_warp.lane_times);
    }
  }
  return joined;
}

/// A trie keyed by BlockSerial. Key 0 is the node itself; key k is key (k - 1) / kFanout of child
/// (k - 1) % kFanout. So a block's position does not depend on the clock's other entries.
struct VectorClock::Node {
  using Ptr = std::shared_ptr<const Node>;

  BlockTimesPtr times;
  std::array<Ptr, kFanout> children;

  friend bool operator==(const Node&, const Node&) = default;

  static Ptr make_path(u32 key, BlockTimesPtr leaf) {
    auto node = std::make_shared<Node>();
    if (key == 0) {
      node->times = std::move(leaf);
    } else {
      node->children[(key - 1) % kFanout] = make_path((key - 1) / kFanout, std::move(leaf));
    }
    return node;
  }

  /// Returns `a` or `b` itself if the result equals it, which preserves structural sharing.
  static Ptr join(const Ptr& a, const Ptr& b) {
    if (a == b || !b) return a;
    if (!a) return b;
    Node joined{join_block_times(a->times, b->times)};
    for (u32 child = 0; child < kFanout; ++child) {
      joined.children[child] = join(a->children[child], b->children[child]);
    }
    if (joined == *b) return b;
    if (joined == *a) return a;
    return std::make_shared<Node>(std::move(joined));
  }
};

VectorClock::VectorClock(BlockSerial block, LogicalTime block_time, WarpId warp,
                         const Row<LogicalTime>& lane_times)
    : root_(Node::make_path(block.value, std::make_shared<BlockTimes>(
                                             BlockTimes{block_time, {{warp, lane_times}}}))) {}

LaneMask VectorClock::get_ordered_lanes(BlockSerial block, WarpId warp, LogicalTime time) const {
  const Node* node = root_.get();
  for (u32 key = block.value; node != nullptr && key != 0; key = (key - 1) / kFanout) {
    node = node->children[(key - 1) % kFanout].get();
  }
  if (node == nullptr || !node->times) return {};
  const BlockTimes& times = *node->times;
  if (times.block_time >= time) return LaneMask::all();
  const auto found = std::ranges::find(times.warps, warp, &BlockTimes::WarpTimes::id);
  return found == times.warps.end() ? LaneMask() : get_lanes_at_least(found->lane_times, time);
}

void VectorClock::join_slow_path(const VectorClock& other) {
  root_ = Node::join(root_, other.root_);
}

LaneMask get_lanes_at_least(const Row<LogicalTime>& times, LogicalTime time) {
  u32 bits = 0;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    bits |= kLaneBits[lane] & (times[lane] >= time ? ~0U : 0U);
  }
  return LaneMask(bits);
}

void join_lane_times(Row<LogicalTime>& times, const Row<LogicalTime>& other) {
  for (u32 lane = 0; lane < kWarpSize; ++lane) times[lane] = std::max(times[lane], other[lane]);
}

}  // namespace lanewise::sim
