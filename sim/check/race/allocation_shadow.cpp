#include "sim/check/race/allocation_shadow.hpp"

namespace lanewise::sim {

void AllocationShadow::flush_access_log(const StartedBlocks& blocks) {
  ShadowWriter writer(blocks);
  access_log_.drain([&](const AccessRecord& warp_access, LaneMask run_start_lanes,
                        const AccessList::PackedOffsets& offsets) {
    split_into_records(warp_access, offsets, run_start_lanes,
                       [&](u32 line, const AccessRecord& record) {
                         owned_words_.release_line(line);
                         writer.add_record(shadow_, line, record);
                       });
  });
  writer.compact_pending_lines();
}

}  // namespace lanewise::sim
