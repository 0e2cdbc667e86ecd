#include "ui/common/program/executable_inspection.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>

#include <elf.h>
#include <fmt/format.h>

#include "ptx/types.hpp"
#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "ui/common/program/runtime_shim.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;

/// The string tables and dynamic symbols of an ELF file. They are empty for any other file.
class ElfTables {
 public:
  explicit ElfTables(const fs::path& file) : stream_(file, std::ios::binary) {
    const auto header = read_struct<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return;
    const auto read_section_header = [&](u64 index) {
      return read_struct<Elf64_Shdr>(header.e_shoff + (index * header.e_shentsize));
    };
    section_names = read_section(read_section_header(header.e_shstrndx));
    for (u64 index = 0; index < header.e_shnum; ++index) {
      const Elf64_Shdr section = read_section_header(index);
      if (section.sh_type != SHT_DYNSYM) continue;
      dynamic_strings = read_section(read_section_header(section.sh_link));
      dynamic_symbols_ = read_section(section);
    }
  }

  /// Whether the file expects a shared library to define `name`.
  bool imports_symbol(std::string_view name) const {
    Elf64_Sym symbol;
    for (u64 offset = 0; offset + sizeof symbol <= dynamic_symbols_.size();
         offset += sizeof symbol) {
      std::memcpy(&symbol, &dynamic_symbols_[offset], sizeof symbol);
      if (symbol.st_shndx == SHN_UNDEF && symbol.st_name < dynamic_strings.size() &&
          name == &dynamic_strings[symbol.st_name])
        return true;
    }
    return false;
  }

  std::string section_names;
  /// The dynamic string table, with the names of needed libraries and dynamic symbols.
  std::string dynamic_strings;

 private:
  template <class T>
  T read_struct(u64 offset) {
    T value{};
    stream_.seekg(static_cast<std::streamoff>(offset));
    stream_.read(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string read_section(const Elf64_Shdr& section) {
    std::string text(std::min<u64>(section.sh_size, kMaxFileBytes), '\0');
    stream_.seekg(static_cast<std::streamoff>(section.sh_offset));
    stream_.read(text.data(), static_cast<std::streamsize>(text.size()));
    return text;
  }

  std::ifstream stream_;
  std::string dynamic_symbols_;
};

}  // namespace

bool is_executable(const fs::path& file) {
  if (std::error_code ignored; !fs::is_regular_file(file, ignored)) return false;
  std::string magic(SELFMAG, '\0');
  std::ifstream(file, std::ios::binary).read(magic.data(), SELFMAG);
  return magic == ELFMAG || magic.starts_with("#!");
}

void require_replaceable_runtime(const fs::path& executable) {
  const ElfTables tables(executable);
  const bool is_other_version = tables.dynamic_strings.contains("libcudart.so.") &&
                                !tables.dynamic_strings.contains(kCudaRuntimeSoname);
  // With -lcudart_static, an executable may depend on the shared runtime and never call it.
  const bool is_static = tables.section_names.contains(".nv_fatbin") &&
                         !tables.imports_symbol("__cudaRegisterFatBinary");
  if (is_other_version || is_static) {
    throw InputError(fmt::format(
        "{}: it is linked with {}, which the runtime shim cannot replace; build it with `lanewise "
        "nvcc`, or with CUDA 13 and `-cudart shared`, and without -lcudart_static",
        executable.string(),
        is_other_version ? "another version of the CUDA runtime" : "the static CUDA runtime"));
  }
}

}  // namespace lanewise::ui
