#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "sim/machine/launch.hpp"
#include "sim/recording/chunk_file.hpp"
#include "sim/schedule/schedule.hpp"

namespace lanewise::sim {

/// The part of a recorded launch that can be read without its module and memory.
struct RecordedSettings {
  std::string kernel_display_name;
  Dim3 grid;
  Dim3 block;
  u32 dynamic_shared_bytes = 0;
  Schedule schedule;
  BankLayout bank_layout;
  u64 step_limit = 0;
};

/// The remainder of a recorded launch: the program, arguments, memory and launch attributes.
struct RestoredLaunch {
  Launch launch;
  LoadedModule loaded_module;
};

/// Reads what LaunchRecorder wrote, and caches the modules, programs and allocations that launches
/// share. Thread-safe. Throws InputError for a corrupt recording.
class RecordingReader {
 public:
  explicit RecordingReader(const std::filesystem::path& file);
  ~RecordingReader();

  const std::vector<ChunkKey>& get_launch_keys() const { return chunk_reader_.get_launch_keys(); }
  RecordedSettings read_settings(const ChunkKey& launch_key) const;
  RestoredLaunch restore_launch(const ChunkKey& launch_key);

 private:
  nlohmann::json read_document(const ChunkKey& key) const;
  std::string read_page(const ChunkKey& key, u64 expected_bytes) const;
  const LoadedModule& restore_module(const ChunkKey& key);
  Allocation restore_allocation(const nlohmann::json& document) const;
  ByteSet restore_uninitialized_bytes(const nlohmann::json& keys, u64 size) const;
  GlobalMemory restore_memory(const nlohmann::json& document);

  ChunkReader chunk_reader_;
  /// Guards the caches.
  std::mutex mutex_;
  std::map<ChunkKey, LoadedModule> module_cache_;
  /// Keyed by module and kernel name.
  std::map<std::pair<ChunkKey, std::string>, std::shared_ptr<const Program>> program_cache_;
  /// The allocations of the last restored launch, most of which the next launch shares.
  std::map<ChunkKey, Allocation> allocation_cache_;
};

}  // namespace lanewise::sim
