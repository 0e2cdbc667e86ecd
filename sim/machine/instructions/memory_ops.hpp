#pragma once

// Loads, stores and atomics between registers and memory. Each function takes lanes whose addresses
// are valid, and returns the lanes that stored.

#include <cstring>

#include "sim/isa/handler_lifting.hpp"
#include "sim/machine/instructions/checked_access.hpp"
#include "sim/machine/instructions/host_pointers.hpp"

namespace lanewise::sim {

template <class T>
T read_as(const std::byte* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

/// A host SIMD register. With plain loops, the compiler emits scalar moves wherever it estimates
/// that the code is cold.
template <class T, u32 Count>
using HostVector [[gnu::vector_size(Count * sizeof(T))]] = T;
/// The elements that fit in one AVX2 register. A longer vector would be built on the stack.
template <class T>
inline constexpr u32 kElementsPerHostVector = 32 / sizeof(RowElement<T>);

/// Fills a whole row. When the lanes of an octet are uniform or contiguous, `get_lane_pointer` is
/// called only for its first lane.
template <class T, class GetLanePointer>
void gather_row(RowElement<T>* __restrict destination, const AccessPattern& pattern,
                AccessPattern::OctetKind octet_kind, GetLanePointer get_lane_pointer) {
  using Values = HostVector<RowElement<T>, kElementsPerHostVector<T>>;
  const auto gather_octets = [&](auto read_vector) {
#pragma GCC unroll 4
    for (u32 octet_start = 0; octet_start < kWarpSize; octet_start += kOctetLanes) {
      const std::byte* const source = get_lane_pointer(octet_start);
      for (u32 index = 0; index < kOctetLanes; index += kElementsPerHostVector<T>) {
        Values values;
        read_vector(source, index, values);
        std::memcpy(destination + octet_start + index, &values, sizeof values);
      }
    }
  };
  if (octet_kind == AccessPattern::OctetKind::Uniform) {
    gather_octets([](const std::byte* source, u32 /*index*/, Values& values) {
      values = Values{} + to_element(read_as<T>(source));
    });
  } else if (octet_kind == AccessPattern::OctetKind::Contiguous &&
             pattern.size_bytes == sizeof(T)) {
    gather_octets([](const std::byte* source, u32 index, Values& values) {
      HostVector<T, kElementsPerHostVector<T>> narrow_values;
      std::memcpy(&narrow_values, source + index * sizeof(T), sizeof narrow_values);
      values = __builtin_convertvector(narrow_values, Values);
    });
  } else {
#pragma GCC unroll 4
    for (u32 lane = 0; lane < kWarpSize; ++lane)
      destination[lane] = to_element(read_as<T>(get_lane_pointer(lane)));
  }
}

/// Fills the four rows of a `.v4` load of 32-bit words, by transposing four lanes' vectors at a
/// time.
template <class GetLanePointer>
void gather_v4_rows(const std::array<u32*, 4>& rows, GetLanePointer get_lane_pointer) {
  using Quad = HostVector<u32, 4>;
  for (u32 first_lane = 0; first_lane < kWarpSize; first_lane += 4) {
    const auto read_quad = [&](u32 index) {
      Quad quad;
      std::memcpy(&quad, get_lane_pointer(first_lane + index), sizeof quad);
      return quad;
    };
    const auto write_quad = [&](u32 row, Quad quad) {
      std::memcpy(rows[row] + first_lane, &quad, sizeof quad);
    };
    const auto interleave_low = [](Quad a, Quad b) {
      return __builtin_shufflevector(a, b, 0, 4, 1, 5);
    };
    const auto interleave_high = [](Quad a, Quad b) {
      return __builtin_shufflevector(a, b, 2, 6, 3, 7);
    };
    const Quad a = read_quad(0);
    const Quad b = read_quad(1);
    const Quad c = read_quad(2);
    const Quad d = read_quad(3);
    write_quad(0, interleave_low(interleave_low(a, c), interleave_low(b, d)));
    write_quad(1, interleave_high(interleave_low(a, c), interleave_low(b, d)));
    write_quad(2, interleave_low(interleave_high(a, c), interleave_high(b, d)));
    write_quad(3, interleave_high(interleave_high(a, c), interleave_high(b, d)));
  }
}

/// AccessPattern::octet_kind, or Irregular if an octet may span two chunks of host memory.
inline AccessPattern::OctetKind get_chunked_octet_kind(const ResolvedAddress& resolved,
                                                       const AccessPattern& pattern) {
  const i64 combined_starts = resolved.offset | pattern.deltas[kOctetLanes] |
                              pattern.deltas[2 * kOctetLanes] | pattern.deltas[3 * kOctetLanes];
  const bool are_octets_unsplit = pattern.octet_kind == AccessPattern::OctetKind::Uniform ||
                                  (combined_starts & (kOctetLanes * pattern.size_bytes - 1)) == 0;
  return resolved.allocation != nullptr && are_octets_unsplit ? pattern.octet_kind
                                                              : AccessPattern::OctetKind::Irregular;
}

/// For a linear access to whole elements: the host pointer for lane 0, if the bytes of all 32 lanes
/// are contiguous on the host and it is safe to access those of inactive lanes. Otherwise null.
template <class T, bool IsWrite>
HostPointer<IsWrite> find_contiguous_row(Execution& execution, const ResolvedAddress& resolved,
                                         const AccessPattern& pattern, LaneMask lanes) {
  if (sizeof(T) < sizeof(u32) || !pattern.is_linear || pattern.size_bytes != sizeof(T))
    return nullptr;
  const i64 first_offset = resolved.offset - pattern.lanes.get_first_lane() * i64{sizeof(T)};
  const i64 last_offset = first_offset + i64{sizeof(Row<T>)} - 1;
  if (first_offset < 0 || last_offset >= resolved.valid_end) return nullptr;
  if (resolved.space == ptx::Space::Shared)
    return &resolved.owner_block->shared_memory[first_offset];
  if (resolved.allocation == nullptr ||
      (first_offset ^ last_offset) >= get_chunk_bytes<IsWrite>(*resolved.allocation) ||
      (!lanes.is_full() && (IsWrite || resolved.allocation->is_host_mapped())))
    return nullptr;
  return get_host_pointer<IsWrite>(execution, resolved, 0, first_offset - resolved.offset);
}

/// Copies `lanes` between two rows that need not be aligned.
template <class T>
void blend_bytes(std::byte* __restrict destination, const std::byte* __restrict source,
                 LaneMask lanes) {
  const auto copy_lanes = [&](LaneMask selected_lanes) {
    for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
      const T lane_mask =
          selected_lanes.is_full() || (selected_lanes.get_bits() & kLaneBits[lane]) != 0 ? ~T{0}
                                                                                         : T{0};
      const T value = (read_as<T>(source + lane * sizeof(T)) & lane_mask) |
                      (read_as<T>(destination + lane * sizeof(T)) & ~lane_mask);
      std::memcpy(destination + lane * sizeof(T), &value, sizeof value);
    }
  };
  if (lanes.is_full()) {
    copy_lanes(LaneMask::all());
  } else {
    copy_lanes(lanes);
  }
}

/// For weak loads into registers that are no wider than the elements need. `lanes` is a subset of
/// `pattern.lanes`.
template <class T>
LaneMask load_rows(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                   const AccessPattern& pattern, LaneMask lanes) {
  if (sizeof(T) == sizeof(u32) && op.vector_width == 4 && lanes.is_full() &&
      pattern.octet_kind != AccessPattern::OctetKind::Uniform) {
    const auto get_row_data = [&](u32 operand_index) {
      return execution.registers.get_row<u32>(op.operands[operand_index]).data();
    };
    with_lane_pointer_getter<false>(execution, resolved, pattern, [&](auto get_lane_pointer) {
      gather_v4_rows({get_row_data(1), get_row_data(2), get_row_data(3), get_row_data(4)},
                     get_lane_pointer);
    });
    return {};
  }
  for (u32 element = 0; element < op.vector_width; ++element) {
    Row<RowElement<T>>& row = execution.registers.get_row<RowElement<T>>(op.operands[1 + element]);
    const u32 element_offset = element * sizeof(T);
    if (const std::byte* row_data =
            find_contiguous_row<T, false>(execution, resolved, pattern, lanes)) {
      blend_bytes<RowElement<T>>(reinterpret_cast<std::byte*>(row.data()), row_data, lanes);
    } else if (!lanes.is_full()) {
      for_each_lane<false>(execution, resolved, pattern, lanes,
                           [&](u32 lane, const std::byte* source) {
                             row[lane] = to_element(read_as<T>(source + element_offset));
                           });
    } else {
      const AccessPattern::OctetKind octet_kind = is_host_contiguous<false>(resolved, pattern)
                                                      ? pattern.octet_kind
                                                      : get_chunked_octet_kind(resolved, pattern);
      with_lane_pointer_getter<false>(execution, resolved, pattern, [&](auto get_lane_pointer) {
        gather_row<T>(row.data(), pattern, octet_kind,
                      [&](u32 lane) { return get_lane_pointer(lane) + element_offset; });
      });
    }
  }
  return {};
}

template <class T>
LaneMask store_rows(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                    const AccessPattern& pattern, LaneMask lanes) {
  for (u32 element = 0; element < op.vector_width; ++element) {
    const Row<RowElement<T>>& row =
        execution.registers.get_row<RowElement<T>>(op.operands[1 + element]);
    const auto scatter_octets = [&](auto get_lane_pointer) {
#pragma GCC unroll 4
      for (u32 octet_end = kWarpSize; octet_end != 0; octet_end -= kOctetLanes) {
        std::byte* const destination = get_lane_pointer(octet_end - kOctetLanes);
        for (u32 index = 0; index < kOctetLanes; index += kElementsPerHostVector<T>) {
          HostVector<RowElement<T>, kElementsPerHostVector<T>> wide_values;
          std::memcpy(&wide_values, &row[octet_end - kOctetLanes + index], sizeof wide_values);
          const auto values =
              __builtin_convertvector(wide_values, HostVector<T, kElementsPerHostVector<T>>);
          std::memcpy(destination + index * sizeof(T), &values, sizeof values);
        }
      }
    };
    if (std::byte* row_data = find_contiguous_row<T, true>(execution, resolved, pattern, lanes)) {
      blend_bytes<RowElement<T>>(row_data, reinterpret_cast<const std::byte*>(row.data()), lanes);
    } else if (lanes.is_full() && pattern.octet_kind == AccessPattern::OctetKind::Contiguous &&
               op.vector_width == 1 &&
               (is_host_contiguous<true>(resolved, pattern) ||
                get_chunked_octet_kind(resolved, pattern) == pattern.octet_kind)) {
      with_lane_pointer_getter<true>(execution, resolved, pattern, scatter_octets);
    } else {
      for_each_lane<true>(execution, resolved, pattern, lanes,
                          [&](u32 lane, std::byte* destination) {
                            const auto value = static_cast<T>(row[lane]);
                            std::memcpy(destination + element * sizeof(T), &value, sizeof value);
                          });
    }
  }
  if (resolved.space != ptx::Space::Local) execution.mark_memory_changed();
  return lanes;
}

// Op::operands of an atomic are its address, its result, b, and c for `cas`. Lanes take effect in
// ascending order, as on an H100.

inline Row<u64> get_atomic_operands(const Registers& registers, const Op& op, u32 operand_index) {
  const u32 element_bytes = op.element_bytes;
  if (element_bytes == sizeof(u64)) return registers.get_row<u64>(op.operands[operand_index]);
  const Row<u32>& narrow_values = registers.get_row<u32>(op.operands[operand_index]);
  Row<u64> values;
  for (u32 lane = 0; lane < kWarpSize; ++lane)
    values[lane] = narrow_values[lane] & ~0U >> (32 - 8 * element_bytes);
  return values;
}

/// An atomic whose result is unused is treated like a store: it cannot be polling, and may change
/// memory.
void execute_unused_result_atomic(Execution& execution, const Op& op,
                                  const ResolvedAddress& resolved, const AccessPattern& pattern,
                                  const Row<u64>& operands);

/// Executes an access for `lanes`, which are all of `pattern.lanes` for an atomic, and otherwise a
/// subset of them.
using AccessFunction = LaneMask (*)(Execution& execution, const Op& op,
                                    const ResolvedAddress& resolved, const AccessPattern& pattern,
                                    LaneMask lanes);

/// The fastest function for a load, a store or an atomic.
AccessFunction select_access_function(const Op& op, CpuLevel cpu_level);

/// Selects and calls the function.
LaneMask execute_access(Execution& execution, const Op& op, const ResolvedAddress& resolved,
                        const AccessPattern& pattern, LaneMask lanes);

/// Writes zero to the destination registers of `lanes`, whose load or atomic was slightly out of
/// bounds.
void zero_results(Execution& execution, const Op& op, LaneMask lanes);

}  // namespace lanewise::sim
