#include "sim/machine/block_batch/memory_handlers.hpp"

#include <numeric>

#include "sim/machine/block_batch/access_tracing.hpp"
#include "sim/machine/simd_dispatch.hpp"

namespace lanewise::sim {
namespace {

using ptx::Space;

/// Prefetch for the next block only if the allocation has at most this many trace entries. With
/// more, the lines are evicted before use.
constexpr std::size_t kMaxPrefetchEntries = 256;

TracedAccess trace_block_private_access(const WarpAccess& access) {
  const TraceEntry* entry = trace_private_access(access);
  if (entry == nullptr) return {};
  // A widened entry may start at a lower lane than the access.
  ResolvedAddress resolved = access.address;
  resolved.offset = entry->first_offset;
  return {&access.get_trace().patterns[entry->pattern_id], resolved};
}

TracedAccess trace_general_access(Execution& execution, const Op& op, LaneMask lanes) {
  alignas(64) Row<i32> deltas;
  if (!compute_deltas(execution, op, lanes, deltas)) return {};
  const u64 address = get_lane_address(execution, op, lanes.get_first_lane());
  const Space space = op.space == Space::Generic ? get_address_space(address) : op.space;
  if (get_window_base(space) == 0)
    return trace_global_access(execution, op, space, address, deltas, lanes);

  const ResolvedAddress resolved = resolve_address(execution, space, address);
  if (space == Space::Param) {
    const AccessPattern& pattern =
        update_cached_pattern(execution, deltas, lanes, op.get_access_size());
    return {
        op.kind == OpKind::Load && is_valid_access(resolved, address, pattern) ? &pattern : nullptr,
        resolved};
  }
  return trace_block_private_access({execution, op, resolved, deltas, lanes});
}

bool execute_general_access(Execution* warps, const Op& op, const BlockMask& active) {
  const AccessFunction access_function = select_access_function(op, warps->program.cpu_level);
  for (const u32 warp : active.warps) {
    const TracedAccess access = trace_access(warps[warp], op, active.lanes[warp]);
    if (access.pattern == nullptr) return false;
    if (access.is_deferred) continue;
    // A failed `cas` only reads, which a trace entry cannot represent.
    const LaneMask stored =
        access_function(warps[warp], op, access.address, *access.pattern, active.lanes[warp]);
    if (op.kind == OpKind::Atomic && stored != active.lanes[warp]) return false;
  }
  return true;
}

constexpr Row<i32> kWordOffsets = [] {
  Row<i32> offsets{};
  for (u32 lane = 0; lane < kWarpSize; ++lane) offsets[lane] = static_cast<i32>(lane * sizeof(u32));
  return offsets;
}();

/// Whether `addresses[lane]` is `first_address + expected_deltas[lane]` for each of `lanes`.
template <class Address>
bool matches_addresses(const Row<Address>& addresses, LaneMask lanes, Address first_address,
                       const Row<i32>& expected_deltas) {
  constexpr u32 kCount = kElementsPerHostVector<Address>;
  using Addresses = HostVector<Address, kCount>;
  Addresses differences{};
#pragma GCC unroll 8
  for (u32 start = 0; start < kWarpSize; start += kCount) {
    Addresses mismatches;
    HostVector<i32, kCount> deltas;
    std::memcpy(&mismatches, &addresses[start], sizeof mismatches);
    std::memcpy(&deltas, &expected_deltas[start], sizeof deltas);
    mismatches = (mismatches - __builtin_convertvector(deltas, Addresses)) ^ first_address;
    if (!lanes.is_full()) {
      HostVector<u32, kCount> bits;
      std::memcpy(&bits, &kLaneBits[start], sizeof bits);
      mismatches &= __builtin_convertvector((bits & lanes.get_bits()) != 0, Addresses);
    }
    differences |= mismatches;
  }
  std::array<u64, sizeof differences / sizeof(u64)> words;
  std::memcpy(words.data(), &differences, sizeof words);
  return std::reduce(words.begin(), words.end(), u64{0}, std::bit_or{}) == 0;
}

/// The first entry from `entry` on that `is_match`, if only widened entries precede it: these also
/// represent an access by no lanes. Returns null if there is none before `end`.
template <class Predicate>
const TraceEntry* skip_widened_entries(const TraceEntry* entry, const TraceEntry* end,
                                       Predicate is_match) {
  while (entry->is_widened) {
    if (++entry == end) break;
    if (is_match(*entry)) return entry;
  }
  return nullptr;
}

/// Follows the cached entries of `access_trace` through the active warps, in order, for as long as
/// they predict each warp's instruction and lanes and `try_execute(warp, entry, pattern)` finds
/// that they predict its addresses too. Returns the remaining warps.
template <Space StateSpace, class TryExecute>
LaneMask follow_cached_trace(BlockTrace& trace, AccessTrace& access_trace, const BlockMask& active,
                             TryExecute try_execute) {
  constexpr bool kCanWiden = StateSpace == Space::Shared;
  const TraceEntry* next = access_trace.get_next_entry();
  // The loop needs no bounds check while there is an entry for each remaining warp.
  if (access_trace.end() - next < active.warps.count()) return active.warps;
  const AccessPattern* const patterns = trace.patterns.get_patterns().data();
  const Pc pc = trace.pc;
  u32 widened_count = 0;
  auto warp = active.warps.begin();
  for (; warp != LaneMask::end(); ++warp) {
    const auto is_match = [&](const TraceEntry& entry) {
      return entry.matches(pc, *warp, trace.warp_epochs[*warp]);
    };
    const TraceEntry* entry = next;
    if (!is_match(*entry)) [[unlikely]] {
      if (!kCanWiden) break;
      const u32 later_warp_count = LaneMask(warp.remaining_bits).count() - 1;
      entry = skip_widened_entries(entry, access_trace.end() - later_warp_count, is_match);
      if (entry == nullptr) break;
    }
    const AccessPattern& pattern = patterns[entry->pattern_id.value];
    if (!entry->represents_lanes(pattern, active.lanes[*warp]) ||
        !try_execute(*warp, *entry, pattern)) [[unlikely]]
      break;
    widened_count += kCanWiden && entry->is_widened ? 1 : 0;
    next = entry + 1;
  }
  const LaneMask remaining_warps(warp.remaining_bits);
  access_trace.cursor = static_cast<u32>(next - access_trace.entries.data());
  trace.entry_bytes += (active.warps - remaining_warps).count() * sizeof(TraceEntry);
  if (kCanWiden) trace.widened_counts[pc.value] += widened_count;
  return remaining_warps;
}

/// Calls `callback(lanes)`, with a constant if all lanes are active, to specialize it for that
/// case.
template <class Callback>
bool with_constant_full_mask(LaneMask lanes, Callback callback) {
  return lanes.is_full() ? callback(LaneMask::all()) : callback(lanes);
}

/// Whether each of `lanes` has the address that `entry` predicts. `base_address` is the value of
/// the address register for offset 0.
template <class Address>
bool matches_entry_addresses(const Row<Address>& addresses, LaneMask lanes, Address base_address,
                             const TraceEntry& entry, const AccessPattern& pattern) {
  return with_constant_full_mask(lanes, [&](LaneMask lane_mask) {
    return matches_addresses<Address>(addresses, lane_mask, base_address + entry.first_offset,
                                      pattern.deltas);
  });
}

/// Executes the most common access for the warps whose cached entries predict it: consecutive lanes
/// to consecutive words of shared memory. Returns the remaining warps.
template <bool IsLoad>
LaneMask execute_predicted_rows(Execution* warps, const Op& op, const BlockMask& active) {
  BlockTrace& trace = *warps->block_trace;
  std::byte* const shared = warps->block.shared_memory.data();
  const std::size_t size = warps->block.shared_memory.size();
  const Slot address = op.operands[0];
  const Slot value = op.operands[1];
  const auto offset = static_cast<u32>(op.address_offset);
  if (!IsLoad) warps->mark_memory_changed();
  return follow_cached_trace<Space::Shared>(
      trace, trace.get_current_private_trace(), active,
      [&](u32 warp, const TraceEntry& entry, const AccessPattern& pattern) {
        const u32 start = entry.first_offset - pattern.lanes.get_first_lane() * u32{sizeof(u32)};
        if (!pattern.is_linear || start + sizeof(Row<u32>) > size) [[unlikely]]
          return false;
        const Registers& registers = warps[warp].registers;
        return with_constant_full_mask(active.lanes[warp], [&](LaneMask lanes) {
          if (!matches_addresses(registers.get_row<u32>(address), lanes, start - offset,
                                 kWordOffsets))
            return false;
          auto* const row = reinterpret_cast<std::byte*>(registers.get_row<u32>(value).data());
          blend_bytes<u32>(IsLoad ? row : shared + start, IsLoad ? shared + start : row, lanes);
          return true;
        });
      });
}

/// The accesses that a handler is specialized for. For single words, the decoded fields of the op
/// become compile-time constants.
enum class AccessClass : u8 { WordLoad, WordStore, Other };

// Executes a load, a store or an atomic for all active warps: first those whose access the previous
// block's trace predicts, then the others one by one.
template <AccessClass Class, Space StateSpace>
class AccessHandler {
 public:
  static bool execute(Execution* warps, const Op& op, const BlockMask& active) {
    if constexpr (Class == AccessClass::Other) {
      return execute_op(warps, op, op, active);
    } else {
      const std::array<Slot, 2> operands = {op.operands[0], op.operands[1]};
      Op specialized_op = make_word_access(
          Class == AccessClass::WordLoad ? OpKind::Load : OpKind::Store, operands.data());
      specialized_op.has_wide_address = StateSpace == Space::Global;
      specialized_op.address_offset = op.address_offset;
      return execute_op(warps, op, specialized_op, active);
    }
  }

 private:
  static void transfer_data(Execution& warp, const Op& op, const ResolvedAddress& resolved,
                            const AccessPattern& pattern, LaneMask lanes) {
    if constexpr (Class == AccessClass::WordLoad) {
      load_rows<u32>(warp, op, resolved, pattern, lanes);
    } else if constexpr (Class == AccessClass::WordStore) {
      store_rows<u32>(warp, op, resolved, pattern, lanes);
    } else {
      execute_access(warp, op, resolved, pattern, lanes);
    }
  }

  /// `op` is `decoded_op` or a constant equivalent.
  static bool execute_op(Execution* warps, const Op& decoded_op, const Op& op,
                         const BlockMask& active) {
    LaneMask remaining_warps;
    if constexpr (StateSpace == Space::Shared) {
      remaining_warps = execute_predicted_shared(warps, op, active);
    } else {
      remaining_warps = execute_predicted_global(warps, op, active);
    }
    if (remaining_warps.none()) [[likely]]
      return true;
    if (Class == AccessClass::Other)
      return execute_general_access(warps, op, {remaining_warps, active.lanes});
    // Tracing a new access costs far more than a call, so the data is copied out of line.
    const AccessFunction access_function =
        select_access_function(decoded_op, warps->program.cpu_level);
    for (const u32 warp : remaining_warps) {
      const TracedAccess access = trace_word_access(warps[warp], op, active.lanes[warp]);
      if (access.pattern == nullptr) return false;
      access_function(warps[warp], decoded_op, access.address, *access.pattern, active.lanes[warp]);
    }
    return true;
  }

  static TracedAccess trace_word_access(Execution& warp, const Op& op, LaneMask lanes) {
    alignas(64) Row<i32> deltas;
    if (!compute_deltas(warp, op, lanes, deltas)) return {};
    const u64 address = get_lane_address(warp, op, lanes.get_first_lane());
    if constexpr (StateSpace == Space::Global) {
      return trace_global_access(warp, op, StateSpace, address, deltas, lanes);
    } else {
      return trace_block_private_access(
          {warp, op, make_resolved_address(warp.block, static_cast<u32>(address)), deltas, lanes});
    }
  }

  static LaneMask execute_predicted_shared(Execution* warps, const Op& op,
                                           const BlockMask& active) {
    const ResolvedAddress shared_base = make_resolved_address(warps->block, 0);
    BlockTrace& trace = *warps->block_trace;
    const Slot address = op.operands[0];
    const auto base_address = static_cast<u32>(-op.address_offset);
    return follow_cached_trace<StateSpace>(
        trace, trace.get_current_private_trace(), active,
        [&](u32 warp, const TraceEntry& entry, const AccessPattern& pattern) {
          const LaneMask lanes = active.lanes[warp];
          if (!matches_entry_addresses(warps[warp].registers.get_row<u32>(address), lanes,
                                       base_address, entry, pattern))
            return false;
          ResolvedAddress resolved = shared_base;
          resolved.offset = entry.first_offset;
          transfer_data(warps[warp], op, resolved, pattern, lanes);
          return true;
        });
  }

  static LaneMask execute_predicted_global(Execution* warps, const Op& op,
                                           const BlockMask& active) {
    const auto get_first_address = [&](u32 warp) {
      return get_lane_address(warps[warp], op, active.lanes[warp].get_first_lane());
    };
    const u64 address = get_first_address(active.warps.get_first_lane());
    AllocationTrace* allocation_trace = find_or_add_allocation_trace(*warps, StateSpace, {address});
    if (allocation_trace == nullptr) return active.warps;
    Allocation& allocation = *allocation_trace->allocation;
    const u64 base = allocation.get_base().value;
    rebase_cached_trace(*allocation_trace, static_cast<i64>(address - base));

    // Prefetching overlaps the host cache misses of all warps, or avoids those of the next block.
    const bool can_predict_next_block = allocation_trace->matches_previous &&
                                        allocation_trace->entries.size() <= kMaxPrefetchEntries;
    const i64 prefetch_distance = can_predict_next_block ? allocation_trace->stride : 0;
    if (can_predict_next_block ? prefetch_distance != 0 : active.warps.count() > 1) {
      for (const u32 warp : active.warps)
        allocation.prefetch(get_first_address(warp) - base + prefetch_distance);
    }
    const Slot address_slot = op.operands[0];
    const u64 base_address = base + allocation_trace->shift - op.address_offset;
    return follow_cached_trace<StateSpace>(
        *warps->block_trace, *allocation_trace, active,
        [&](u32 warp, const TraceEntry& entry, const AccessPattern& pattern) {
          if (!matches_entry_addresses(warps[warp].registers.get_row<u64>(address_slot),
                                       pattern.lanes, base_address, entry, pattern))
            return false;
          const ResolvedAddress resolved =
              make_resolved_address(allocation, StateSpace, allocation_trace->get_offset(entry));
          if (op.kind != OpKind::Load) save_old_bytes(warps[warp], resolved, pattern);
          transfer_data(warps[warp], op, resolved, pattern, pattern.lanes);
          return true;
        });
  }
};

template <BlockEffectHandler Handler>
BlockEffectHandler select_simd_handler(CpuLevel cpu_level) {
  return select_simd_function<Handler>(cpu_level, execute_general_access);
}

/// Not inlined, so that the few variables of `execute_predicted_rows` stay in host registers.
template <AccessClass Class>
[[gnu::noinline]] bool execute_shared_slow_path(Execution* warps, const Op& op,
                                                const BlockMask& active) {
  return select_simd_handler<AccessHandler<Class, Space::Shared>::execute>(
      warps->program.cpu_level)(warps, op, active);
}

template <AccessClass Class>
bool execute_shared_words(Execution* warps, const Op& op, const BlockMask& active) {
  const LaneMask remaining_warps =
      execute_predicted_rows<Class == AccessClass::WordLoad>(warps, op, active);
  if (remaining_warps == active.warps) return execute_shared_slow_path<Class>(warps, op, active);
  return remaining_warps.none() ||
         execute_shared_slow_path<Class>(warps, op, {remaining_warps, active.lanes});
}

}  // namespace

BlockEffectHandler select_block_access_handler(const Op& op, CpuLevel cpu_level) {
  using enum AccessClass;
  const bool is_load = op.kind == OpKind::Load;
  // Only the general handler detects a `cas` that fails, and defers a global reduction.
  if (op.space == Space::Shared && !op.has_wide_address &&
      op.atomic_operation != AtomicOperation::CompareAndSwap) {
    if (!is_weak_word_access(op))
      return select_simd_handler<AccessHandler<Other, Space::Shared>::execute>(cpu_level);
    return is_load ? select_simd_handler<execute_shared_words<WordLoad>>(cpu_level)
                   : select_simd_handler<execute_shared_words<WordStore>>(cpu_level);
  }
  if (op.space == Space::Global && op.has_wide_address && op.kind != OpKind::Atomic) {
    if (!is_weak_word_access(op))
      return select_simd_handler<AccessHandler<Other, Space::Global>::execute>(cpu_level);
    return is_load
               ? select_simd_handler<AccessHandler<WordLoad, Space::Global>::execute>(cpu_level)
               : select_simd_handler<AccessHandler<WordStore, Space::Global>::execute>(cpu_level);
  }
  return execute_general_access;
}

[[gnu::noinline]] TracedAccess trace_access(Execution& execution, const Op& op, LaneMask lanes) {
  return select_simd_function<trace_general_access>(execution.program.cpu_level,
                                                    trace_general_access)(execution, op, lanes);
}

void trace_frame_access(Execution& execution, OpKind kind, LaneMask lanes) {
  const u32 start = execution.get_group().get_frame_base().local;
  const Op byte_access{.kind = kind == OpKind::Call ? OpKind::Store : OpKind::Load,
                       .element_bytes = 1};

  trace_private_access(
      {execution, byte_access, {Space::Local, nullptr, start, 0, i64{start} + 1}, {}, lanes});
}

}  // namespace lanewise::sim
