#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/recording/chunk_file.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// Appends launches to a TemporaryRecording incrementally. Reads only the pages that changed since
/// the previous launch, and stores only those with new content.
class LaunchRecorder {
 public:
  explicit LaunchRecorder(const std::filesystem::path& file) : chunk_writer_(file) {}

  /// `loaded_module` is the module that the launch's program was decoded from. Throws InputError.
  void record_launch(const Launch& launch, const LoadedModule& loaded_module,
                     const Schedule& schedule);

 private:
  /// An allocation at the start of the previous launch. This copy shares its copy-on-write pages,
  /// so a page that is written afterwards has a different address.
  struct RecordedAllocation {
    Allocation allocation;
    std::vector<ChunkKey> page_keys;
  };

  ChunkKey write_module(const LoadedModule& loaded_module);
  ChunkKey write_memory(const GlobalMemory& memory);
  std::vector<ChunkKey> write_pages(const Allocation& allocation);
  std::vector<ChunkKey> write_uninitialized_bitmaps(const Allocation& allocation);

  ChunkWriter chunk_writer_;
  std::map<std::shared_ptr<const ptx::Module>, ChunkKey> source_keys_;
  std::map<Address, RecordedAllocation> previous_allocations_;
};

}  // namespace lanewise::sim
