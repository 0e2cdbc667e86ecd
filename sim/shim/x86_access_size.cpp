#include "sim/shim/x86_access_size.hpp"

#include <array>

namespace lanewise::shim {
namespace {

/// What the prefixes of an instruction say about its operand size.
struct SizePrefixes {
  /// 0, 0x66, 0xF3 or 0xF2.
  u8 selector = 0;
  bool is_wide = false;
  u32 vector_bytes = 16;
};

/// For the opcodes that follow 0x0F.
u32 get_extended_access_size(u8 opcode, SizePrefixes prefixes) {
  const u32 scalar_bytes = prefixes.selector == 0xF3 ? 4 : prefixes.selector == 0xF2 ? 8 : 0;
  // clang-format off
  switch (opcode) {
    case 0x10: case 0x11: case 0x28: case 0x29: case 0x2B:  // movups, movss, movaps, movntps
      return scalar_bytes != 0 ? scalar_bytes : prefixes.vector_bytes;
    case 0x58: case 0x59: case 0x5A: case 0x5C: case 0x5D: case 0x5E: case 0x5F:  // addss...
      return scalar_bytes != 0 ? scalar_bytes : 1;
    case 0x6F: case 0x7F: case 0xE7:  // movdqu, movdqa, movntdq
      return prefixes.selector != 0 ? prefixes.vector_bytes : 8;
    case 0x6E: case 0x7E:  // movd, movq
      return prefixes.is_wide || prefixes.selector == 0xF3 ? 8 : 4;
    case 0xD6: return 8;             // movq
    case 0xB7: case 0xBF: return 2;  // movzx, movsx
    default: return 1;
  }
  // clang-format on
}

u32 get_basic_access_size(u8 opcode, SizePrefixes prefixes) {
  if (opcode == 0x63) return 4;  // movsxd
  // In these groups of arithmetic, comparisons and moves, an odd opcode has a full-size operand.
  const bool is_full_size =
      (opcode & 1) != 0 && ((opcode < 0x40 && (opcode & 7) < 4) ||
                            (opcode >= 0x80 && opcode <= 0x8B) || opcode == 0xC7 || opcode == 0xF7);
  if (!is_full_size) return 1;
  return prefixes.is_wide ? 8 : prefixes.selector == 0x66 ? 2 : 4;
}

/// `code` starts with a VEX or EVEX prefix.
u32 decode_vector_access_size(const u8* code) {
  constexpr std::array<u8, 4> kSelectors = {0, 0x66, 0xF3, 0xF2};
  if (code[0] == 0xC5)
    return get_extended_access_size(code[2],
                                    {kSelectors[code[1] & 3], false, 16U << (code[1] >> 2 & 1)});
  const bool is_evex = code[0] == 0x62;
  const bool is_masked_or_broadcast = is_evex && (code[3] & 0x17) != 0;
  if ((code[1] & 7) != 1 || is_masked_or_broadcast) return 1;
  const u32 length_code = is_evex ? code[3] >> 5 & 3 : code[2] >> 2 & 1;
  return get_extended_access_size(code[is_evex ? 4 : 3],
                                  {kSelectors[code[2] & 3], code[2] >= 0x80, 16U << length_code});
}

}  // namespace

u32 decode_access_size(const u8* code) {
  constexpr u8 kLockPrefix = 0xF0;
  SizePrefixes prefixes;
  for (; *code == 0x66 || *code == 0xF2 || *code == 0xF3 || *code == kLockPrefix; ++code) {
    if (*code != kLockPrefix) prefixes.selector = *code;
  }
  if (*code == 0xC4 || *code == 0xC5 || *code == 0x62) return decode_vector_access_size(code);
  if ((*code & 0xF0) == 0x40) prefixes.is_wide = (*code++ & 8) != 0;  // REX
  return *code == 0x0F ? get_extended_access_size(code[1], prefixes)
                       : get_basic_access_size(*code, prefixes);
}

}  // namespace lanewise::shim
