#pragma once

#include <map>
#include <set>
#include <vector>

#include "sim/machine/events.hpp"

namespace lanewise::test {

/// A reference data race detector with no optimizations: it keeps a full vector clock per thread,
/// and every access to every byte.
class RaceOracle {
 public:
  /// Two source lines, the lower one first.
  using LinePair = std::pair<u32, u32>;

  RaceOracle(const sim::Program& program, u32 block_count, u32 threads_per_block);

  void on_event(const sim::Event& event);
  const std::set<LinePair>& get_races() const { return races_; }

 private:
  using DenseClock = std::vector<u32>;
  struct ThreadClocks {
    DenseClock acquired;
    DenseClock pending_release_block;
    DenseClock pending_release_device;
    DenseClock pending_acquire_block;
    DenseClock pending_acquire_device;

    void join(const ThreadClocks& other);
  };
  struct ThreadTimestamp {
    u32 thread = 0;
    u32 time = 0;
  };
  struct ByteAccess {
    ThreadTimestamp timestamp;
    u32 line = 0;
    u32 size = 0;
    bool is_write = false;
    sim::Ordering ordering = sim::Ordering::Weak;
    bool has_device_scope = false;
    /// The strong reads that observed this write, directly or through atomics.
    std::vector<ThreadTimestamp> observing_reads;
    bool is_overwritten = false;
  };
  struct LocationReleases {
    DenseClock device_clock;
    std::map<u32, DenseClock> block_clocks;
    std::optional<u32> releaser;
  };
  /// The owning block (for shared memory only) and an address.
  using AddressKey = std::pair<std::optional<u32>, u64>;

  u32 get_thread_index(sim::ThreadId thread) const;
  std::vector<u32> get_warp_threads(sim::BlockId block, u32 warp_mask) const;
  bool are_morally_strong(const ByteAccess& a, const ByteAccess& b) const;
  void synchronize_threads(const std::vector<u32>& threads, ThreadClocks joined);
  void advance_clock(u32 thread) { ++threads_[thread].acquired[thread]; }
  void on_fence(const sim::FenceEvent& event, u32 thread);
  void on_access(const sim::AccessEvent& event, u32 lane);
  void check_and_record_byte(const AddressKey& key, const ByteAccess& current,
                             const sim::AccessEvent& event);

  const sim::Program& program_;
  u32 threads_per_block_;
  std::vector<ThreadClocks> threads_;
  std::map<std::pair<u64, u32>, ThreadClocks> barrier_clocks_;
  std::map<AddressKey, std::vector<ByteAccess>> accesses_by_byte_;
  std::map<AddressKey, LocationReleases> releases_;
  std::set<LinePair> races_;
};

}  // namespace lanewise::test
