#include "sim/explore/result_difference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "sim/check/name_formatting.hpp"
#include "sim/engine/typed_array.hpp"
#include "sim/explore/typed_values.hpp"
#include "sim/machine/cuda_error_name.hpp"
#include "sim/machine/spin_detection.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

using DifferenceKind = ResultDifference::Kind;

u64 compute_digest(u64 seed, std::string_view bytes) {
  return hash_combine(seed, std::hash<std::string_view>{}(bytes));
}

bool has_equal_contents(const Allocation& a, const Allocation& b) {
  for (u64 offset = 0; offset < a.size(); offset += Allocation::kPageBytes) {
    const u64 size = std::min<u64>(Allocation::kPageBytes, a.size() - offset);
    if (a.get_read_pointer(offset) != b.get_read_pointer(offset) &&
        std::memcmp(a.get_read_pointer(offset), b.get_read_pointer(offset), size) != 0) {
      return false;
    }
  }
  return true;
}

TypedArray read_values(const GlobalMemory& memory, const Allocation& allocation) {
  std::vector<std::byte> bytes(allocation.size());
  memory.read(allocation.get_base(), bytes);
  return to_typed_array(&allocation.get_declaration(), std::move(bytes));
}

/// Whether a different order of floating-point additions could explain the difference.
bool is_rounding_error(const TypedArray& before, const TypedArray& after) {
  const Number tolerance = ptx::get_type_size(before.type) == 2 ? 5e-2 : 1e-3;
  Number max_magnitude = 0;
  Number max_distance = 0;
  for (u64 index = 0; index < before.get_element_count(); ++index) {
    if (std::isfinite(before.get_number(index)))
      max_magnitude = std::max(max_magnitude, std::abs(before.get_number(index)));
    if (before.get_bits(index) == after.get_bits(index)) continue;
    const Number distance = std::abs(before.get_number(index) - after.get_number(index));
    if (!std::isfinite(distance)) return false;
    max_distance = std::max(max_distance, distance);
  }
  // Small integers that are reinterpreted as floats are below this.
  constexpr Number kMinMagnitude = 1e-30;
  return max_magnitude > kMinMagnitude && max_distance <= tolerance * max_magnitude;
}

/// A digest that does not depend on the order of the elements.
u64 compute_multiset_digest(const TypedArray& values) {
  u64 sum = 0;
  for (u64 index = 0; index < values.get_element_count(); ++index) {
    const u64 mixed = hash_combine(1, values.get_bits(index));
    sum += hash_combine(mixed, mixed >> 32U);
  }
  return sum;
}

DifferenceKind classify_difference(const Allocation& allocation, TypedArray before,
                                   TypedArray after) {
  if (compute_multiset_digest(before) == compute_multiset_digest(after))
    return DifferenceKind::Reordered;
  if (!get_declared_type(&allocation.get_declaration()) && before.type == ptx::Type::S32) {
    before.type = after.type = ptx::Type::F32;
  }
  return ptx::is_float(before.type) && is_rounding_error(before, after) ? DifferenceKind::Rounding
                                                                        : DifferenceKind::Other;
}

void compare_allocations(const Machine& reference, const Machine& other,
                         const Allocation& reference_allocation, const Allocation& other_allocation,
                         ResultDifference& difference) {
  const TypedArray before = read_values(reference.get_memory(), reference_allocation);
  const TypedArray after = read_values(other.get_memory(), other_allocation);
  difference.digest =
      compute_digest(difference.digest + other_allocation.get_base().value,
                     {reinterpret_cast<const char*>(after.bytes.data()), after.bytes.size()});
  const DifferenceKind kind = classify_difference(reference_allocation, before, after);
  if (kind <= difference.kind) return;

  u64 first_index = 0;
  u64 differing_count = 0;
  for (u64 index = 0; index < before.get_element_count(); ++index) {
    if (before.get_bits(index) != after.get_bits(index) && differing_count++ == 0)
      first_index = index;
  }
  const u64 address =
      reference_allocation.get_base().value + first_index * ptx::get_type_size(before.type);
  difference.kind = kind;
  difference.memory_location = {
      ptx::Space::Global, address,
      format_element_name(reference.get_launch(), ptx::Space::Global, address)};
  difference.description =
      fmt::format("{} is {}, not {}", difference.memory_location->name,
                  after.format_element(first_index), before.format_element(first_index));
  constexpr u64 kMaxListedElements = 8;
  if (differing_count > 1 && before.get_element_count() <= kMaxListedElements) {
    difference.description = fmt::format(
        "{} is {}, not {}",
        difference.memory_location->name.substr(0, difference.memory_location->name.find('[')),
        format_value(&reference_allocation.get_declaration(), after.bytes),
        format_value(&reference_allocation.get_declaration(), before.bytes));
  } else if (differing_count > 1) {
    difference.description +=
        fmt::format(" ({} of {} elements differ)", differing_count, before.get_element_count());
  }
}

void compare_printf_output(const std::string& reference, const std::string& other,
                           ResultDifference& difference) {
  std::vector<std::string_view> before = split_and_trim(reference, '\n');
  std::vector<std::string_view> after = split_and_trim(other, '\n');
  std::ranges::sort(before);
  std::ranges::sort(after);
  if (before == after) return;
  for (const std::string_view line : after)
    difference.digest = compute_digest(difference.digest, line);
  if (difference.kind == DifferenceKind::Other) return;
  std::vector<std::string_view> added;
  std::ranges::set_difference(after, before, std::back_inserter(added));
  difference = {DifferenceKind::Other, difference.digest,
                added.empty() ? "the kernel prints fewer lines"
                              : fmt::format("the kernel prints {:?}", added.front())};
}

}  // namespace

ResultDifference compare_results(const Machine& reference, const Machine& other) {
  const std::string_view error_name = get_cuda_error_name(other);
  if (error_name != get_cuda_error_name(reference)) {
    return {DifferenceKind::Other, compute_digest(0, error_name),
            fmt::format("the launch ends with {}", error_name)};
  }
  ResultDifference difference;
  if (other.get_fault()) return difference;
  for (const Allocation& reference_allocation : reference.get_memory().get_allocations()) {
    const Allocation* other_allocation =
        other.get_memory().find_nearest_allocation(reference_allocation.get_base());
    if (reference.get_memory().get_allocator_state().heap_blocks.contains(
            reference_allocation.get_base()) ||
        other_allocation == nullptr ||
        other_allocation->get_base() != reference_allocation.get_base() ||
        has_equal_contents(reference_allocation, *other_allocation)) {
      continue;
    }
    compare_allocations(reference, other, reference_allocation, *other_allocation, difference);
  }
  compare_printf_output(reference.get_printf_output(), other.get_printf_output(), difference);
  return difference;
}

}  // namespace lanewise::sim
