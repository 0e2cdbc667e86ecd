#pragma once

#include <string>
#include <vector>

#include "ui/visualization/model/step_snapshot.hpp"

namespace lanewise::ui {

/// The progress of an asynchronous copy.
enum class CopyTileState : u8 { NotIssued, Issued, Committed, Completed };

/// Asynchronous copies of one warp that are drawn as a unit: those of one instruction, or of one
/// committed group.
struct CopyTile {
  CopyTileState state_before = CopyTileState::NotIssued;
  CopyTileState state_after = CopyTileState::Issued;
  /// For example "stage[1][0] to stage[1][127]".
  std::string destination_name;
  /// For example "stage[1][0]…[1][127]".
  std::string short_destination_name;
  u64 size_bytes = 0;
  u32 line = 0;
  /// The number of groups committed since the copies were issued, including their own.
  u32 age = 0;
};

/// Returns the tiles of the step's lanes, oldest first.
std::vector<CopyTile> get_copy_tiles(const StepSnapshot& snapshot);

struct SharedAddressRange {
  u64 start = 0;
  u64 end = 0;
};
/// Returns the shared address ranges that the pending copies of `block` will write, sorted and
/// disjoint.
std::vector<SharedAddressRange> get_pending_copy_ranges(const sim::Machine& machine,
                                                        sim::BlockId block);

}  // namespace lanewise::ui
