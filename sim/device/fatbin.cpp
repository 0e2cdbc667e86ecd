#include "sim/device/fatbin.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <lz4.h>
#include <zstd.h>

#include "sim/device/api_error.hpp"
#include "sim/machine/device_spec.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"

namespace lanewise::device {
namespace {

// NVIDIA does not document these two layouts; the tests check them against nvcc.
struct FatbinHeader {
  static constexpr u32 kMagic = 0xBA55ED50;

  u32 magic;
  u16 version;
  u16 header_size;
  u64 size;
};

struct FatbinEntryHeader {
  static constexpr u16 kPtxKind = 1;
  static constexpr u16 kCubinKind = 2;
  static constexpr u64 kArchitectureSpecificFlag = 0x100000;
  static constexpr u64 kLz4Flag = 0x2000;
  static constexpr u64 kZstdFlag = 0x8000;

  u16 kind;
  u16 version;
  u32 header_size;
  u64 padded_size;
  u32 compressed_size;
  u32 options_offset;
  u32 code_version;
  u32 architecture;
  u64 name;
  u64 flags;
  u64 obfuscation_key;
  u64 uncompressed_size;
};

struct FatbinEntry {
  FatbinEntryHeader header;
  std::string_view bytes;

  /// Whether the target has the suffix `a`, as in sm_90a.
  bool is_architecture_specific() const {
    return (header.flags & FatbinEntryHeader::kArchitectureSpecificFlag) != 0;
  }
};

[[noreturn]] void throw_corrupt_fatbin(std::string_view problem) {
  throw InputError(fmt::format("the program's embedded device code is corrupt: {}", problem));
}

template <class T>
T read_struct(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

std::vector<FatbinEntry> read_fatbin_entries(const char* fatbin) {
  const auto header = read_struct<FatbinHeader>(fatbin);
  if (header.magic != FatbinHeader::kMagic) {
    throw_corrupt_fatbin(fmt::format("the fatbin magic number must be {:#x}, got {:#x}",
                                     FatbinHeader::kMagic, header.magic));
  }

  std::vector<FatbinEntry> entries;
  for (std::string_view remaining(fatbin + header.header_size, header.size); !remaining.empty();) {
    if (remaining.size() < sizeof(FatbinEntryHeader))
      throw_corrupt_fatbin(fmt::format("the last entry has only {} bytes", remaining.size()));
    const auto entry = read_struct<FatbinEntryHeader>(std::to_address(remaining.begin()));
    if (entry.header_size < sizeof entry || entry.header_size > remaining.size() ||
        entry.padded_size > remaining.size() - entry.header_size) {
      throw_corrupt_fatbin(
          fmt::format("an entry has a header of {} bytes and a payload of {}, and {} bytes remain",
                      entry.header_size, entry.padded_size, remaining.size()));
    }
    entries.push_back({entry, remaining.substr(entry.header_size, entry.padded_size)});
    remaining.remove_prefix(entry.header_size + entry.padded_size);
  }
  return entries;
}

std::string decompress(const FatbinEntry& entry) {
  const FatbinEntryHeader& header = entry.header;
  if ((header.flags & (FatbinEntryHeader::kLz4Flag | FatbinEntryHeader::kZstdFlag)) == 0)
    return std::string(entry.bytes);
  if (header.compressed_size > entry.bytes.size() || header.uncompressed_size > kMaxFileBytes) {
    throw_corrupt_fatbin(fmt::format(
        "an entry of {} bytes declares a compressed size of {} and an uncompressed size of {}",
        entry.bytes.size(), header.compressed_size, header.uncompressed_size));
  }

  const char* compressed = std::to_address(entry.bytes.begin());
  std::string text(header.uncompressed_size, '\0');
  const bool succeeded =
      (header.flags & FatbinEntryHeader::kZstdFlag) != 0
          ? ZSTD_isError(
                ZSTD_decompress(text.data(), text.size(), compressed, header.compressed_size)) == 0
          : LZ4_decompress_safe(compressed, text.data(), static_cast<int>(header.compressed_size),
                                static_cast<int>(text.size())) >= 0;
  if (!succeeded)
    throw_corrupt_fatbin(
        fmt::format("cannot decompress the image for architecture {}", header.architecture));
  return text;
}

/// The entry of `kind` with the newest architecture that the device can run, or null.
const FatbinEntry* find_best_entry(const std::vector<FatbinEntry>& entries, u16 kind) {
  constexpr u32 kDeviceArchitecture = sim::kDeviceSpec.compute_capability;
  const auto get_rank = [](const FatbinEntry& entry) {
    return std::pair(entry.header.architecture, entry.is_architecture_specific());
  };
  const FatbinEntry* best = nullptr;
  for (const FatbinEntry& entry : entries) {
    const bool is_portable =
        kind == FatbinEntryHeader::kPtxKind && !entry.is_architecture_specific();
    const bool can_run = entry.header.architecture == kDeviceArchitecture ||
                         (is_portable && entry.header.architecture < kDeviceArchitecture);
    if (entry.header.kind == kind && can_run &&
        (best == nullptr || get_rank(entry) > get_rank(*best)))
      best = &entry;
  }
  return best;
}

/// The architecture of the PTX that `cubin` was compiled from, which its cuinfo note records.
u32 find_virtual_architecture(const FatbinEntry& cubin) {
  using namespace std::string_view_literals;
  constexpr auto kNoteStart = "\xe8\x03\0\0NVIDIA Corp\0\x02\0"sv;
  const std::string elf = decompress(cubin);
  const std::size_t offset = elf.find(kNoteStart);
  return offset == std::string::npos || offset + kNoteStart.size() + sizeof(u16) > elf.size()
             ? cubin.header.architecture
             : read_struct<u16>(&elf[offset + kNoteStart.size()]);
}

const FatbinEntry& find_source_ptx(const std::vector<FatbinEntry>& entries,
                                   const FatbinEntry& cubin) {
  const u32 architecture = find_virtual_architecture(cubin);
  const auto ptx = std::ranges::find_if(entries, [&](const FatbinEntry& entry) {
    return entry.header.kind == FatbinEntryHeader::kPtxKind &&
           entry.header.architecture == architecture &&
           entry.is_architecture_specific() == cubin.is_architecture_specific();
  });
  if (ptx != entries.end()) return *ptx;
  throw InputError(fmt::format(
      "the program contains machine code for the device, but no PTX for compute_{0}{1}, from which "
      "that was compiled; add -gencode arch=compute_{0}{1},code=compute_{0}{1}",
      architecture, cubin.is_architecture_specific() ? "a" : ""));
}

}  // namespace

std::string extract_ptx(const void* fatbin) {
  const std::vector<FatbinEntry> entries = read_fatbin_entries(static_cast<const char*>(fatbin));
  // The driver prefers machine code to PTX.
  const FatbinEntry* cubin = find_best_entry(entries, FatbinEntryHeader::kCubinKind);
  const FatbinEntry* entry = cubin != nullptr
                                 ? &find_source_ptx(entries, *cubin)
                                 : find_best_entry(entries, FatbinEntryHeader::kPtxKind);
  if (entry == nullptr) {
    throw ApiError(ErrorCode::NoKernelImage,
                   fmt::format("the program has no machine code for sm_{0} and no PTX for "
                               "compute_{0} or older; build it with -arch=sm_{0}",
                               sim::kDeviceSpec.compute_capability));
  }
  std::string text = decompress(*entry);
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace lanewise::device
