#include "ui/visualization/model/async_copy_state.hpp"

#include <algorithm>
#include <map>

#include "sim/check/name_formatting.hpp"

namespace lanewise::ui {

using namespace sim;

namespace {

/// Accumulates the destination bytes of one tile.
struct TileExtent {
  u64 min_address = ~u64{0};
  u64 max_address = 0;
  u64 size_bytes = 0;
  Pc pc;
  Pc site;

  void add_range(u64 address, u32 size) {
    min_address = std::min(min_address, address);
    max_address = std::max(max_address, address + size - 1);
    size_bytes += size;
  }
};

CopyTile make_tile(const StepSnapshot& snapshot, const TileExtent& extent, ptx::Space space) {
  CopyTile tile{.size_bytes = extent.size_bytes,
                .line = find_source_line(snapshot.get_program(), extent.site).line};
  const auto array = find_array(snapshot.get_launch(), space, extent.min_address, extent.pc);
  if (!array) return tile;
  const u64 element_size = std::max(array->declaration->element_size, 1U);
  const u64 last_element_address =
      extent.max_address - (extent.max_address - array->start_address) % element_size;
  tile.destination_name = tile.short_destination_name = array->format_element(extent.min_address);
  if (last_element_address > extent.min_address) {
    const std::string last_element_name = array->format_element(last_element_address);
    tile.destination_name += " to " + last_element_name;
    tile.short_destination_name += "…" + last_element_name.substr(array->get_name().size());
  }
  return tile;
}

/// Keyed by age and then, among uncommitted copies, by issue order (newest first).
using PendingTileMap = std::map<std::pair<u32, std::size_t>, TileExtent>;

PendingTileMap collect_pending_tiles(const Machine& machine, const Actor& actor) {
  PendingTileMap pending_tiles;
  const Block* block = machine.find_block(actor.block);
  if (block == nullptr) return pending_tiles;
  const std::vector<PendingCopy>& copies = block->warps[actor.warp.value].pending_copies;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const PendingCopy& copy = copies[i];
    for (const u32 lane : copy.lanes & actor.lanes) {
      TileExtent& extent =
          pending_tiles[{copy.commits_since_issue[lane],
                         copy.commits_since_issue[lane] == 0 ? copies.size() - i : 0}];
      extent.add_range(copy.destination_addresses[lane], copy.size_bytes);
      extent.pc = copy.pc;
      extent.site = copy.site;
    }
  }
  return pending_tiles;
}

/// The machine performs a bulk copy immediately, but its bytes are shown as in flight until the
/// matching wait.
std::vector<CopyTile> get_bulk_copy_tiles(const StepSnapshot& snapshot) {
  TileExtent extent{.pc = snapshot.get_actor().pc, .site = snapshot.get_actor().site};
  ptx::Space space = ptx::Space::Shared;
  for (const Event& event : snapshot.events) {
    const auto* access = std::get_if<AccessEvent>(&event);
    if (access == nullptr || access->kind != AccessKind::Write) continue;
    space = access->space;
    for (const u32 lane : access->actor.lanes)
      extent.add_range(get_lane_address(*access, lane), access->size_bytes);
  }
  if (extent.size_bytes == 0) return {};
  CopyTile tile = make_tile(snapshot, extent, space);
  tile.state_after = CopyTileState::Committed;
  return {tile};
}

CopyTileState get_state_for_age(u32 age) {
  return age == 0 ? CopyTileState::Issued : CopyTileState::Committed;
}

}  // namespace

std::vector<CopyTile> get_copy_tiles(const StepSnapshot& snapshot) {
  const auto& details = snapshot.get_op().get_details<AsyncCopyDetails>();
  if (details.is_bulk()) return get_bulk_copy_tiles(snapshot);
  const PendingTileMap before = collect_pending_tiles(snapshot.before, snapshot.get_actor());
  const PendingTileMap after = collect_pending_tiles(snapshot.after, snapshot.get_actor());
  const bool is_commit = details.operation == AsyncCopyDetails::Operation::Commit;
  const bool is_issue = details.operation == AsyncCopyDetails::Operation::Copy;

  std::vector<CopyTile> tiles;
  const auto add_tile = [&](const TileExtent& extent, u32 age, CopyTileState state_before,
                            CopyTileState state_after) {
    CopyTile& tile = tiles.emplace_back(make_tile(snapshot, extent, ptx::Space::Shared));
    tile.state_before = state_before;
    tile.state_after = state_after;
    tile.age = age;
  };
  for (const auto& [key, extent] : after) {
    CopyTileState state_before = get_state_for_age(is_commit ? key.first - 1 : key.first);
    if (is_issue && tiles.empty()) state_before = CopyTileState::NotIssued;
    add_tile(extent, key.first, state_before, get_state_for_age(key.first));
  }
  for (const auto& [key, extent] : before) {
    if (is_commit || is_issue || after.contains(key)) continue;
    add_tile(extent, key.first, get_state_for_age(key.first), CopyTileState::Completed);
  }
  std::ranges::reverse(tiles);
  return tiles;
}

std::vector<SharedAddressRange> get_pending_copy_ranges(const Machine& machine, BlockId block) {
  std::vector<SharedAddressRange> lane_ranges;
  const Block* resident_block = machine.find_block(block);
  if (resident_block == nullptr) return lane_ranges;
  for (const Warp& warp : resident_block->warps) {
    for (const PendingCopy& copy : warp.pending_copies) {
      for (const u32 lane : copy.lanes) {
        lane_ranges.push_back(
            {copy.destination_addresses[lane], copy.destination_addresses[lane] + copy.size_bytes});
      }
    }
  }
  std::ranges::sort(lane_ranges, {}, &SharedAddressRange::start);
  std::vector<SharedAddressRange> ranges;
  for (const SharedAddressRange& lane_range : lane_ranges) {
    if (ranges.empty() || ranges.back().end < lane_range.start) ranges.push_back(lane_range);
    ranges.back().end = std::max(ranges.back().end, lane_range.end);
  }
  return ranges;
}

}  // namespace lanewise::ui
