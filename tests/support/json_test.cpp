#include "support/json.hpp"

#include <array>

#include <doctest/doctest.h>

#include "support/cbor_validator.hpp"

namespace lanewise {
namespace {

using doctest::Contains;
using namespace std::string_view_literals;

TEST_CASE("CBOR sorts keys, and carries byte strings") {
  const std::string bytes = encode_cbor({{"z", -2}, {"a", make_binary(std::array{std::byte{7}})}});
  CHECK(bytes == "\xA2\x61\x61\x41\x07\x61\x7A\x21"sv);
  const Json json = decode_cbor(bytes);
  CHECK(get_integer<int>(json.at("z")) == -2);
  CHECK(get_bytes(json.at("a"))[0] == std::byte{7});
  CHECK_THROWS_AS(decode_cbor(bytes.substr(0, 7)), Json::exception);
}

TEST_CASE("a JSON error states the expected and the actual value") {
  CHECK(get_integer<u8>(255) == 255);
  CHECK_THROWS_WITH(get_integer<u8>(256), "expected an integer from 0 to 255, got 256");
  CHECK_THROWS_WITH(get_integer<u64>(-1), Contains("got -1"));
  CHECK_THROWS_WITH(get_integer<i64>(~u64{0}), Contains("got 18446744073709551615"));
  CHECK_THROWS_WITH(get_integer<int>(0.5), Contains("got 0.5"));
  CHECK_THROWS_WITH(get_integer<int>(true), Contains("got boolean"));
  CHECK_THROWS_WITH(get_array(Json::object()), "expected an array, got object");
  CHECK_THROWS_WITH(find_member(Json::array(), "key"), "expected an object, got array");
  CHECK_THROWS_AS(parse_json("{} x"), Json::exception);
}

TEST_CASE("JSON and CBOR accept the maximum nesting depth and reject one more") {
  const auto parse_nested = [](u32 depth) {
    parse_json(std::string(depth, '[') + std::string(depth, ']'));
  };
  const auto decode_nested = [](u32 depth) {
    decode_cbor(std::string(depth - 1, '\x81') + '\x80');
  };
  CHECK_NOTHROW(parse_nested(kMaxJsonDepth));
  CHECK_NOTHROW(decode_nested(kMaxJsonDepth));
  CHECK_THROWS_WITH(parse_nested(kMaxJsonDepth + 1), Contains("nesting depth"));
  CHECK_THROWS_WITH(decode_nested(kMaxJsonDepth + 1), Contains("nesting depth"));
}

}  // namespace
}  // namespace lanewise
