#include "support/parse_unsigned.hpp"

#include <doctest/doctest.h>

namespace lanewise {
namespace {

TEST_CASE("parse_unsigned accepts only digits whose value fits in the type") {
  CHECK(parse_unsigned("0") == 0);
  CHECK(parse_unsigned<u16>("65535") == 65535);
  CHECK(parse_unsigned("7fff", 16) == 0x7FFF);
  for (const char* text : {"", "65536", "-1", "+1", " 1", "1 ", "1.0", "0x1"}) {
    INFO(text);
    CHECK_FALSE(parse_unsigned<u16>(text).has_value());
  }
}

}  // namespace
}  // namespace lanewise
