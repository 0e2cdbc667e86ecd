#include "sim/scenario/array_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "sim/scenario/npy_file.hpp"
#include "sim/scenario/number_table.hpp"
#include "support/file_io.hpp"
#include "support/string_utils.hpp"

namespace lanewise::sim {
namespace {

/// A file format whose bytes are not the elements of an array.
struct ContainerFormat {
  std::string_view description;
  /// Separated by spaces.
  std::string_view extensions;
  /// The leading bytes, if they are long enough to identify the format.
  std::string_view signature;
};

constexpr auto kContainerFormats = std::to_array<ContainerFormat>({
    {"a NumPy .npz archive", ".npz"},
    {"a PyTorch checkpoint", ".pt .pth"},
    {"a safetensors file", ".safetensors"},
    {"a Python pickle", ".pkl .pickle"},
    {"a spreadsheet", ".xls .xlsx .ods"},
    {"a ZIP or .npz archive", ".zip", "PK\3\4"},
    {"a tar archive", ".tar"},
    {"a gzip file", ".gz .tgz", "\x1F\x8B\x08"},
    {"a bzip2 file", ".bz2", "BZh91AY"},
    {"an xz file", ".xz", "\3757zXZ"},
    {"a Zstandard file", ".zst", "\x28\xB5\x2F\xFD"},
    {"an HDF5 file", ".h5 .hdf5", "\x89HDF"},
    {"a MATLAB file", "", "MATLAB "},
    {"a Matrix Market file", ".mtx", "%%MatrixMarket"},
    {"a Parquet file", ".parquet", "PAR1"},
    {"an Arrow file", ".arrow .feather", "ARROW1"},
    {"a GGUF file", ".gguf", "GGUF"},
    {"an ONNX model", ".onnx"},
    {"a PNG image", ".png", "\x89PNG"},
    {"a JPEG image", ".jpg .jpeg", "\xFF\xD8\xFF\xE0"},
    {"an image with a header", ".bmp .gif .pbm .pgm .ppm .tif .tiff .webp"},
    {"a WAV or other RIFF file", ".wav", "RIFF"},
});

constexpr std::string_view kTableExtensions = ".csv .tsv";
constexpr std::string_view kRawExtensions = ".bin .raw";

bool has_extension(const std::filesystem::path& file, std::string_view extensions) {
  return file.has_extension() &&
         std::ranges::contains(split_and_trim(extensions, ' '), get_lowercase_extension(file));
}

bool has_text_extension(const std::filesystem::path& file) {
  return has_extension(file, kTableExtensions) || has_extension(file, ".txt");
}

void reject_container(const std::filesystem::path& file, std::string_view bytes) {
  for (const ContainerFormat& format : kContainerFormats) {
    if (has_extension(file, format.extensions) ||
        (!format.signature.empty() && bytes.starts_with(format.signature))) {
      throw InputError(fmt::format(
          "{}: cannot read {}; save one array as .npy or .csv, or name the file .bin to pass its "
          "raw bytes",
          file.string(), format.description));
    }
  }
}

bool is_text_table(const std::filesystem::path& file, std::string_view bytes, ptx::Type type) {
  constexpr std::size_t kSampleBytes = 64 << 10;
  if (has_extension(file, kTableExtensions)) return true;
  const std::string sample = decode_text_file(std::string(bytes.substr(0, kSampleBytes)));
  const auto is_printable = [](unsigned char code) {
    return std::isprint(code) != 0 || std::isspace(code) != 0;
  };
  const auto is_text_byte = [&](unsigned char code) { return code >= 0x80 || is_printable(code); };
  if (std::ranges::all_of(sample, is_text_byte) && is_number_table(sample)) return true;
  // Any other text is a string if the elements are bytes, and otherwise a table with an error.
  return ptx::get_type_size(type) > 1 &&
         (has_text_extension(file) || has_extension(file, ".json") ||
          (sample.contains('\n') && std::ranges::all_of(sample, is_printable)));
}

TypedArray decode_npy_as(std::string_view bytes, std::optional<ptx::Type> type) {
  TypedArray values = decode_npy(bytes);
  // Integer types of equal size differ only in how they are printed.
  const bool is_compatible = !type || *type == values.type ||
                             (!ptx::is_float(*type) && !ptx::is_float(values.type) &&
                              ptx::get_type_size(*type) == ptx::get_type_size(values.type));
  if (!is_compatible) {
    throw InputError(fmt::format("expected elements of type {}, got {}; convert them with astype",
                                 ptx::get_name(*type), ptx::get_name(values.type)));
  }
  values.type = type.value_or(values.type);
  return values;
}

}  // namespace

std::optional<TypedArray> read_array(const std::filesystem::path& file,
                                     std::optional<ptx::Type> type, std::size_t max_bytes) {
  std::string bytes = read_bytes(file, max_bytes);
  if (!has_extension(file, kRawExtensions)) {
    if (has_extension(file, ".npy") || bytes.starts_with(kNpyMagic))
      return with_error_context(file.string(), [&] { return decode_npy_as(bytes, type); });
    reject_container(file, bytes);
    if (type && is_text_table(file, bytes, *type))
      return parse_number_table(decode_text_file(std::move(bytes)), *type, file.string());
  }
  if (!type) return std::nullopt;
  const auto data = std::as_bytes(std::span(bytes));
  return TypedArray{*type, {data.begin(), data.end()}};
}

void save_array(const std::filesystem::path& file, const TypedArray& values) {
  std::string content;
  if (has_text_extension(file)) {
    for (u64 index = 0; index < values.get_element_count(); ++index)
      content.append(values.format_element(index)).push_back('\n');
  } else {
    if (has_extension(file, ".npy"))
      content = with_error_context(file.string(), [&] { return format_npy_header(values); });
    content.append(reinterpret_cast<const char*>(values.bytes.data()), values.bytes.size());
  }
  write_atomically(file, content);
}

}  // namespace lanewise::sim
