#include "sim/machine/instructions/device_printf.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

#include <fmt/printf.h>

#include "sim/machine/memory/address_windows.hpp"

namespace lanewise::sim {
namespace {

constexpr std::size_t kMaxStringBytes = std::size_t{1} << 20;
constexpr i32 kMaxFieldWidth = 4096;

class PrintfFormatter {
 public:
  PrintfFormatter(std::string_view format, u64 arguments_address, const ByteReader& read_byte)
      : remaining_(format), next_argument_address_(arguments_address), read_byte_(read_byte) {}

  PrintfResult run() {
    while (!remaining_.empty()) {
      const std::string_view start = remaining_;
      if (!consume_one_of("%")) {
        result_.text += remaining_.front();
        remaining_.remove_prefix(1);
      } else if (consume_one_of("%")) {
        result_.text += '%';
      } else if (!format_conversion()) {
        result_.text += start.substr(0, start.size() - remaining_.size());
      }
    }
    return result_;
  }

 private:
  /// Consumes and returns the next character if it is in `choices`; otherwise returns 0.
  char consume_one_of(std::string_view choices) {
    if (remaining_.empty() || !choices.contains(remaining_.front())) return 0;
    const char character = remaining_.front();
    remaining_.remove_prefix(1);
    return character;
  }

  u64 read_argument(u32 size) {
    ++result_.argument_count;
    next_argument_address_ = round_up(next_argument_address_, size);
    u64 value = 0;
    for (u32 byte_index = 0; byte_index < size; ++byte_index)
      value |= u64{read_byte_(next_argument_address_++)} << (8 * byte_index);
    return value;
  }

  i32 parse_number() {
    if (consume_one_of("*"))
      return std::clamp(static_cast<i32>(read_argument(4)), -kMaxFieldWidth, kMaxFieldWidth);
    i32 value = 0;
    while (const char digit = consume_one_of("0123456789")) {
      value = std::min(value * 10 + (digit - '0'), kMaxFieldWidth);
    }
    return value;
  }

  // The specification is rebuilt from validated parts, so text from the kernel is never used as a
  // host format string. Returns false for an unknown conversion.
  bool format_conversion() {
    std::string specification = "%";
    while (const char flag = consume_one_of("-+ #0")) specification += flag;
    if (const i32 width = parse_number(); width != 0) specification += std::to_string(width);
    if (const i32 precision = consume_one_of(".") ? parse_number() : -1; precision >= 0) {
      specification += "." + std::to_string(precision);
    }
    bool is_long = false;
    while (consume_one_of("lzjt")) is_long = true;
    for (int h_count = 0; h_count < 2 && !is_long && consume_one_of("h"); ++h_count)
      specification += 'h';

    const auto append_formatted = [&](char conversion, const auto& value) {
      result_.text += fmt::sprintf(specification + conversion, value);
    };
    if (const char conversion = consume_one_of("diouxX")) {
      if (is_long) {
        specification += "ll";
        append_formatted(conversion, read_argument(8));
      } else {
        append_formatted(conversion, static_cast<u32>(read_argument(4)));
      }
    } else if (const char float_conversion = consume_one_of("fFeEgGaA")) {
      append_formatted(float_conversion, std::bit_cast<double>(read_argument(8)));
    } else if (consume_one_of("c")) {
      append_formatted('c', static_cast<char>(read_argument(4)));
    } else if (consume_one_of("p")) {
      const u64 pointer = read_argument(8);
      append_formatted('s', pointer == 0 ? std::string("(nil)") : fmt::format("{:#x}", pointer));
    } else if (consume_one_of("s")) {
      const u64 string_address = read_argument(8);
      append_formatted('s', string_address == 0 ? std::string("(null)")
                                                : read_device_string(string_address, read_byte_));
    } else {
      return false;
    }
    return true;
  }

  std::string_view remaining_;
  u64 next_argument_address_;
  const ByteReader& read_byte_;
  PrintfResult result_;
};

}  // namespace

std::string read_device_string(u64 address, const ByteReader& read_byte) {
  std::string text;
  while (text.size() < kMaxStringBytes) {
    const u8 character = read_byte(address + text.size());
    if (character == 0) break;
    text += static_cast<char>(character);
  }
  return text;
}

PrintfResult format_device_printf(u64 format_address, u64 arguments_address,
                                  const ByteReader& read_byte) {
  return PrintfFormatter(read_device_string(format_address, read_byte), arguments_address,
                         read_byte)
      .run();
}

}  // namespace lanewise::sim
