#include "ui/common/options/parameter_sweep.hpp"

#include <fmt/format.h>

#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::ui {
namespace {

constexpr std::size_t kMaxSweepPoints = 10'000;

void validate_point_count(u64 point_count) {
  if (point_count > kMaxSweepPoints)
    throw InputError(
        fmt::format("a sweep may have at most {} points, got {}", kMaxSweepPoints, point_count));
}

u32 parse_size(std::string_view text) {
  text = trim_whitespace(text);
  if (const std::optional<u32> size = parse_unsigned<u32>(text)) return *size;
  throw InputError(fmt::format("expected a non-negative integer, got \"{}\"", text));
}

std::vector<u32> parse_sizes(std::string_view list) {
  std::vector<u32> sizes;
  for (std::string_view range : split_and_trim(list, ',')) {
    const std::size_t colon = range.find(':');
    const u32 step = colon == std::string_view::npos ? 1 : parse_size(range.substr(colon + 1));
    range = range.substr(0, colon);
    const std::size_t dots = range.find("..");
    const u32 first = parse_size(range.substr(0, dots));
    const u32 last = dots == std::string_view::npos ? first : parse_size(range.substr(dots + 2));
    if (step == 0 || last < first)
      throw InputError("expected FIRST..LAST or FIRST..LAST:STEP, with FIRST <= LAST and STEP > 0");
    validate_point_count(sizes.size() + u64{last - first} / step + 1);
    for (u64 size = first; size <= last; size += step) sizes.push_back(static_cast<u32>(size));
  }
  return sizes;
}

SweepPoint apply_sweep_value(SweepPoint point, std::string_view name, u32 size) {
  CommonOptions& options = point.options;
  const bool is_macro = name.starts_with("-D");
  const std::string setting =
      fmt::format("{}={}", is_macro ? trim_whitespace(name.substr(2)) : name, size);
  point.label += (point.label.empty() ? "" : ", ") + setting;
  const std::string lowercase_name = to_lower_case(name);
  if (lowercase_name == "grid" || lowercase_name == "block") {
    (lowercase_name == "grid" ? options.grid : options.block) = fmt::to_string(size);
  } else if (lowercase_name == "shared") {
    options.shared_bytes = size;
  } else {
    (is_macro ? options.defines : options.arguments).push_back(setting);
  }
  return point;
}

}  // namespace

std::vector<SweepPoint> expand_sweeps(const std::vector<std::string>& sweeps,
                                      const CommonOptions& options) {
  std::vector<SweepPoint> points = {{"", options}};
  for (const std::string_view sweep : sweeps) {
    with_error_context(fmt::format("--sweep {}", sweep), [&] {
      const std::size_t equals_index = sweep.find('=');
      if (equals_index == std::string_view::npos || equals_index == 0)
        throw InputError("expected NAME=VALUES, as in n=1..70");
      const std::vector<u32> sizes = parse_sizes(sweep.substr(equals_index + 1));
      validate_point_count(points.size() * sizes.size());
      std::vector<SweepPoint> product;
      for (const SweepPoint& point : points) {
        for (const u32 size : sizes)
          product.push_back(
              apply_sweep_value(point, trim_whitespace(sweep.substr(0, equals_index)), size));
      }
      points = std::move(product);
    });
  }
  return points;
}

}  // namespace lanewise::ui
