#include "sim/scenario/data_spec.hpp"

#include <algorithm>

#include <doctest/doctest.h>

namespace lanewise::sim {
namespace {

using doctest::Contains;
using ptx::Type;

std::string generate_text(std::string_view data, std::string_view type, u64 count) {
  const TypedArray values = generate_values(parse_data_spec(data), parse_element_type(type), count);
  std::string text;
  for (u64 index = 0; index < count; ++index)
    text.append(index ? " " : "").append(values.format_element(index));
  return text;
}

TEST_CASE("expressions follow C operator precedence and semantics") {
  CHECK(generate_text("i * 13 % 29", "int", 5) == "0 13 26 10 23");
  CHECK(generate_text("1 + 2 * 3 << 1 | 1", "int", 1) == "15");
  CHECK(generate_text("20 - i - 1", "int", 2) == "19 18");
  CHECK(generate_text("-7 / 2 * 10 + -7 % 2", "int", 1) == "-31");
  CHECK(generate_text("i < 1 ? 5 : i == 1 ? 6 : ~i", "int", 3) == "5 6 -3");
  CHECK(generate_text("!i || i >= 2 && i != 3", "int", 4) == "1 0 1 0");
  CHECK(generate_text("(0xF0 >> i ^ 1) & 0x1f", "int", 2) == "17 25");
  CHECK(generate_text("i * 200", "uchar", 3) == "0 200 144");
  CHECK(generate_text("(1 << 63) / -1", "long", 1) == "-9223372036854775808");
}

TEST_CASE("an expression is evaluated correctly across batch boundaries") {
  const TypedArray values = generate_values(parse_data_spec("i * i % 1009 + 7"), Type::S32, 1000);
  for (u64 index = 0; index < 1000; ++index)
    CHECK(values.get_number(index) == index * index % 1009 + 7);
}

TEST_CASE("an operand that ?:, && or || does not evaluate may divide by zero") {
  CHECK(generate_text("i ? 10 / i : 0", "int", 3) == "0 10 5");
  CHECK(generate_text("i == 0 ? 7 : 10 % i", "int", 4) == "7 0 0 1");
  CHECK(generate_text("i && 2 / i", "int", 4) == "0 1 1 0");
  CHECK(generate_text("!i || 2 / i", "int", 4) == "1 1 1 0");
  for (const char* text : {"1 / (i - 300) ? 1 : 1", "i < 9 ? 0 : 1 + 1 / (i - 300)",
                           "1 % (i - 300) && 0", "0 || 1 / (i - 300)"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(generate_text(text, "int", 400), Contains("divides by zero at i = 300"));
  }
}

TEST_CASE("a numeric literal has at most one sign") {
  CHECK(parse_number("+5") == 5);
  for (const char* text : {"+-5", "--5", "-+5", "+-inf"}) CHECK_FALSE(parse_number(text));
}

TEST_CASE("numeric literals are converted without loss of precision") {
  CHECK(generate_text("18446744073709551615, 9007199254740993", "u64", 2) ==
        "18446744073709551615 9007199254740993");
  CHECK(generate_text("0xffffffff, -2147483648", "INT", 2) == "-1 -2147483648");
  CHECK(generate_text("0.1, -0, 1e300, -inf", "double", 4) == "0.1 -0 1e+300 -inf");
  CHECK(generate_text("0.1f", "f32", 2) == "0.1 0.1");
  CHECK(generate_values(parse_data_spec("1.5"), Type::F16, 1).get_bits(0) == 0x3E00);
  CHECK(generate_values(parse_data_spec("1.5"), Type::Bf16, 1).get_bits(0) == 0x3FC0);
}

TEST_CASE("random data depends only on the seed and the element index") {
  // The first outputs of SplitMix64 for the seed 0.
  CHECK(generate_text("random(0, 18446744073709551616, 0)", "u64", 2) ==
        "16294208416658607535 7960286522194355700");
  CHECK(generate_text("random(0, 100, 1)", "int", 8) !=
        generate_text("random(0, 100, 2)", "int", 8));

  const TypedArray full_array = generate_values(parse_data_spec("random(-3, 4)"), Type::S8, 500);
  std::vector<std::byte> tail(100);
  generate_values(parse_data_spec("random(-3, 4)"), Type::S8, 400, tail);
  CHECK(std::equal(tail.begin(), tail.end(), full_array.bytes.begin() + 400));
  Number minimum = 0;
  Number maximum = 0;
  for (u64 index = 0; index < full_array.get_element_count(); ++index) {
    minimum = std::min(minimum, full_array.get_number(index));
    maximum = std::max(maximum, full_array.get_number(index));
  }
  CHECK(minimum == -3);
  CHECK(maximum == 3);
}

TEST_CASE("an invalid data specification is rejected with the reason") {
  CHECK_THROWS_WITH(generate_text("1 / i", "int", 2), Contains("divides by zero"));
  CHECK_THROWS_WITH(generate_text("i +", "int", 2),
                    Contains("expected an integer or i at the end"));
  CHECK_THROWS_WITH(generate_text("i * 0.5", "float", 2), Contains("at \"0.5\""));
  CHECK_THROWS_WITH(generate_text("(i", "int", 2), Contains("expected \")\""));
  CHECK_THROWS_WITH(generate_text(std::string(5000, '('), "int", 2), Contains("at most 1000"));
  CHECK_THROWS_WITH(generate_text("1.5", "int", 1),
                    Contains("1.5 is not representable in type s32"));
  CHECK_THROWS_WITH(generate_text("256", "char", 1), Contains("256 is not representable"));
  CHECK_THROWS_WITH(generate_text("1,2,3", "int", 4),
                    Contains("expected a list of 4 values, got 3"));
  CHECK_THROWS_WITH(generate_text("random(5, 5)", "int", 4),
                    Contains("LOW < HIGH, got \"random(5, 5)\""));
  CHECK_THROWS_WITH(generate_text("1", "flaot", 1), Contains("unknown type \"flaot\""));
}

}  // namespace
}  // namespace lanewise::sim
