#include "support/json.hpp"

#include <vector>

#include "support/cbor_validator.hpp"

namespace lanewise {
namespace {

/// The library parses text and destroys values iteratively, but copies and writes them recursively.
/// A parser callback could check the depth too, but makes parsing quadratic in the object count.
void check_json_depth(const Json& json, u32 depth = 0) {
  if (!json.is_structured()) return;
  if (depth == kMaxJsonDepth)
    throw JsonError(fmt::format("the nesting depth exceeds the limit of {}", kMaxJsonDepth));
  for (const Json& child : json) check_json_depth(child, depth + 1);
}

}  // namespace

Json parse_json(std::string_view text) {
  Json json = Json::parse(text);
  check_json_depth(json);
  return json;
}

Json decode_cbor(std::string_view bytes) {
  if (!is_shallow_cbor(bytes)) {
    throw JsonError(
        fmt::format("the CBOR value is truncated, or its nesting depth exceeds the limit of {}",
                    kMaxJsonDepth));
  }
  Json json = Json::from_cbor(bytes);
  check_json_depth(json);
  return json;
}

std::string encode_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

Json make_binary(std::span<const std::byte> bytes) {
  const auto* first = reinterpret_cast<const u8*>(bytes.data());
  return Json::binary(std::vector<u8>(first, first + bytes.size()));
}

std::span<const std::byte> get_bytes(const Json& json) {
  return std::as_bytes(std::span(json.get_binary()));
}

const Json::array_t& get_array(const Json& json) {
  if (!json.is_array()) throw JsonError(fmt::format("expected an array, got {}", json.type_name()));
  return json.get_ref<const Json::array_t&>();
}

const Json::object_t& get_object(const Json& json) {
  if (!json.is_object())
    throw JsonError(fmt::format("expected an object, got {}", json.type_name()));
  return json.get_ref<const Json::object_t&>();
}

const Json* find_member(const Json& object, std::string_view key) {
  const Json::object_t& members = get_object(object);
  const auto member = members.find(key);
  return member != members.end() ? &member->second : nullptr;
}

}  // namespace lanewise
