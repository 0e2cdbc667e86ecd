#pragma once

// What nlohmann/json lacks for untrusted input: a depth limit, and checks of ranges and container
// types. The library takes seconds to compile, so a header includes <nlohmann/json_fwd.hpp>
// instead.

#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "support/integer_types.hpp"

namespace lanewise {

/// Sorts keys, so that equal values have equal encodings and therefore equal content hashes.
using Json = nlohmann::json;
/// Keeps keys in insertion order.
using OrderedJson = nlohmann::ordered_json;

/// A check in this file failed. Each reader catches `Json::exception`, which also covers the
/// library's errors, and throws an InputError that names its input.
class JsonError : public Json::exception {
 public:
  explicit JsonError(const std::string& message) : Json::exception(0, message.c_str()) {}
};

/// Both throw if the input is malformed or nested deeper than `kMaxJsonDepth`.
Json parse_json(std::string_view text);
Json decode_cbor(std::string_view bytes);

std::string encode_cbor(const Json& json);

/// A byte string, which only CBOR can represent.
Json make_binary(std::span<const std::byte> bytes);
std::span<const std::byte> get_bytes(const Json& json);

/// Both throw for another type, whereas the library iterates over a scalar as one element.
const Json::array_t& get_array(const Json& json);
const Json::object_t& get_object(const Json& json);

/// Returns null if `object` has no member `key`. Throws if it is not an object.
const Json* find_member(const Json& object, std::string_view key);

/// Throws unless `json` is an integer in the range of `T`, whereas `Json::get` truncates.
template <std::integral T>
T get_integer(const Json& json) {
  if (json.is_number_unsigned() ? std::in_range<T>(json.get<u64>())
                                : json.is_number_integer() && std::in_range<T>(json.get<i64>())) {
    return json.get<T>();
  }
  throw JsonError(fmt::format("expected an integer from {} to {}, got {}",
                              std::numeric_limits<T>::min(), std::numeric_limits<T>::max(),
                              json.is_number() ? json.dump() : json.type_name()));
}

template <std::integral T>
void read_integer(const Json& json, T& value) {
  value = get_integer<T>(json);
}

}  // namespace lanewise
