#include "sim/hardware/hardware_record.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "support/json.hpp"
#include "support/parse_unsigned.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

namespace fs = std::filesystem;

constexpr int kRecordFormatVersion = 1;
constexpr u64 kValuesPerRow = kWarpSize;
/// Precedes a hexadecimal bit pattern, used for a value with no exact decimal form, such as a NaN.
constexpr char kBitPatternPrefix = '#';

void append_value(std::string_view token, TypedArray& values) {
  const u32 size = ptx::get_type_size(values.type);
  values.bytes.resize(values.bytes.size() + size);
  const std::span<std::byte> destination = std::span(values.bytes).last(size);
  const auto bits =
      token.starts_with(kBitPatternPrefix) ? parse_unsigned(token.substr(1), 16) : std::nullopt;
  if (const std::optional<Number> number = parse_number(token)) {
    generate_values(*number, values.type, 0, destination);
  } else if (bits) {
    std::ranges::copy(std::as_bytes(std::span(&*bits, 1)).first(size), destination.begin());
  } else {
    throw InputError(fmt::format("expected a number or a bit pattern, got \"{}\"", token));
  }
}

std::string format_lossless(const TypedArray& values, u64 index) {
  std::string text = values.format_element(index);
  TypedArray reparsed{values.type};
  append_value(text, reparsed);
  if (!std::isnan(values.get_number(index)) && reparsed.get_bits(0) == values.get_bits(index))
    return text;
  return fmt::format("{}{:x}", kBitPatternPrefix, values.get_bits(index));
}

OrderedJson serialize_array(const TypedArray& values) {
  std::vector<std::string> rows;
  for (u64 index = 0; index < values.get_element_count(); ++index) {
    (index % kValuesPerRow == 0 ? rows.emplace_back() : rows.back() += ' ') +=
        format_lossless(values, index);
  }
  return {{"type", ptx::get_name(values.type)}, {"values", rows}};
}

TypedArray deserialize_array(const Json& json) {
  TypedArray values{parse_element_type(json.at("type").get<std::string>())};
  for (const std::string& row : json.at("values").get<std::vector<std::string>>()) {
    for (const std::string_view token : split_and_trim(row, ' ')) append_value(token, values);
  }
  return values;
}

HardwareRun deserialize_run(const Json& json) {
  HardwareRun run;
  json.at("gpu").get_to(run.gpu_name);
  json.at("driver").get_to(run.driver_version);
  json.at("hash").get_to(run.launch_hash);
  json.at("error").get_to(run.outcome.cuda_error);
  run.outcome.printf_output = json.value("printed", std::string());
  if (const Json* counters = find_member(json, "counters")) {
    run.counters = {get_integer<u64>(counters->at("shared_wavefronts")),
                    get_integer<u64>(counters->at("global_sectors"))};
  }
  if (const Json* repeats = find_member(json, "repeats")) {
    run.repeat_statistics = {
        get_integer<u64>(repeats->at("runs")), get_integer<u64>(repeats->at("wrong")),
        get_integer<u64>(repeats->at("against_property")),
        get_integer<u64>(repeats->at("outcomes")), repeats->at("judged_by").get<std::string>()};
  }
  for (const auto& [name, values] : get_object(json.at("outputs")))
    run.outcome.buffers.emplace(name, deserialize_array(values));
  return run;
}

HardwareRecord deserialize_record(const Json& json) {
  if (const int version = get_integer<int>(json.at("format")); version != kRecordFormatVersion) {
    throw InputError(fmt::format("this version of Lanewise reads format {} only, got {}",
                                 kRecordFormatVersion, version));
  }
  HardwareRecord record;
  for (const auto& [name, run] : get_object(json.at("variants")))
    record.emplace(name, deserialize_run(run));
  return record;
}

}  // namespace

fs::path get_hardware_record_path(const Scenario& scenario) {
  return fs::path(scenario.file).replace_extension(".hardware.json");
}

HardwareRecord read_hardware_record(const fs::path& file) {
  if (std::error_code ignored; !fs::exists(file, ignored)) return {};
  const std::string text = read_text(file);
  return with_error_context(file.string(), [&] {
    try {
      return deserialize_record(parse_json(text));
    } catch (const Json::exception& error) {
      throw InputError(fmt::format("not a hardware record: {}", error.what()));
    }
  });
}

void write_hardware_record(const fs::path& file, const HardwareRecord& record) {
  OrderedJson variants = OrderedJson::object();
  for (const auto& [variant, run] : record) {
    OrderedJson& entry = variants[variant] = {{"gpu", run.gpu_name},
                                              {"driver", run.driver_version},
                                              {"hash", run.launch_hash},
                                              {"error", run.outcome.cuda_error},
                                              {"outputs", OrderedJson::object()}};
    if (!run.outcome.printf_output.empty()) entry["printed"] = run.outcome.printf_output;
    if (run.counters) {
      entry["counters"] = {{"shared_wavefronts", run.counters->shared_wavefronts},
                           {"global_sectors", run.counters->global_sectors}};
    }
    if (run.repeat_statistics) {
      entry["repeats"] = {{"runs", run.repeat_statistics->run_count},
                          {"wrong", run.repeat_statistics->wrong_result_count},
                          {"against_property", run.repeat_statistics->property_violation_count},
                          {"outcomes", run.repeat_statistics->distinct_outcome_count},
                          {"judged_by", run.repeat_statistics->criteria_hash}};
    }
    for (const auto& [name, values] : run.outcome.buffers) {
      entry["outputs"][name] = serialize_array(values);
    }
  }
  const OrderedJson json = {{"format", kRecordFormatVersion}, {"variants", variants}};
  write_atomically(
      file,
      json.dump(1, ' ', /*ensure_ascii=*/false, OrderedJson::error_handler_t::replace) + "\n");
}

void update_hardware_record(const Scenario& scenario, const Variant& variant,
                            const HardwareRun& run) {
  if (!run.profiler_error.empty()) {
    throw InputError(fmt::format("{}: the record of \"{}\" requires counters: {}",
                                 scenario.file.string(), variant.name, run.profiler_error));
  }
  HardwareRecord record = read_hardware_record(get_hardware_record_path(scenario));
  std::erase_if(record, [&](const auto& entry) {
    return !std::ranges::contains(scenario.variants, entry.first, &Variant::name);
  });
  record[variant.name] = run;
  write_hardware_record(get_hardware_record_path(scenario), record);
}

}  // namespace lanewise::sim
