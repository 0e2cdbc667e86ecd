#include "sim/recording/recording_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "ptx/kernel_lookup.hpp"
#include "ptx/parser.hpp"
#include "sim/recording/schema.hpp"
#include "support/json.hpp"

namespace lanewise::sim {
namespace {

/// Returns the module with every variable address still zero.
LoadedModule parse_module_source(const Json& source) {
  auto module = std::make_shared<ptx::Module>(
      ptx::parse_module(source.at("ptx").get<std::string>(), source.at("name").get<std::string>()));
  // Use the recorded source files: the local ones may have changed, or be unrelated files at the
  // same paths.
  for (std::size_t k = 0; k < module->files.size(); ++k) {
    const bool has_library_path = module->files[k].is_library;
    source.at("files").at(k).get_to(module->files[k]);
    // Earlier versions recorded some user headers as libraries.
    module->files[k].is_library &= has_library_path;
  }
  LoadedModule loaded{module, std::vector<Address>(module->variables.size())};
  for (const ptx::Function& function : module->functions)
    loaded.function_variable_addresses.emplace_back(function.variables.size());
  return loaded;
}

}  // namespace

RecordingReader::RecordingReader(const std::filesystem::path& file) : chunk_reader_(file) {}
RecordingReader::~RecordingReader() = default;

RecordedSettings RecordingReader::read_settings(const ChunkKey& launch_key) const try {
  const Json document = read_document(launch_key);
  return {.kernel_display_name = document.at("display_name").get<std::string>(),
          .grid = document.at("grid").get<Dim3>(),
          .block = document.at("block").get<Dim3>(),
          .dynamic_shared_bytes = get_integer<u32>(document.at("shared")),
          .schedule = document.at("schedule").get<Schedule>(),
          .bank_layout = document.at("banks").get<BankLayout>(),
          .step_limit = get_integer<u64>(document.at("max_steps"))};
} catch (const Json::exception& error) {
  chunk_reader_.throw_corrupt(error.what());
}

RestoredLaunch RecordingReader::restore_launch(const ChunkKey& launch_key) try {
  const Json document = read_document(launch_key);
  const auto module_key = document.at("module").get<std::string>();
  const auto kernel_name = document.at("kernel").get<std::string>();

  const std::scoped_lock lock(mutex_);
  RestoredLaunch restored{.loaded_module = restore_module(module_key)};
  std::shared_ptr<const Program>& program = program_cache_[{module_key, kernel_name}];
  if (!program) {
    program = decode_kernel(restored.loaded_module,
                            ptx::find_kernel(*restored.loaded_module.module, kernel_name));
  }

  Launch& launch = restored.launch;
  launch.program = program;
  if (const Json* cluster = find_member(document, "cluster")) launch.cluster = cluster->get<Dim3>();
  document.at("cooperative").get_to(launch.is_cooperative);
  const std::span<const std::byte> parameters = get_bytes(document.at("parameters"));
  if (parameters.size() != program->parameter_bytes) {
    chunk_reader_.throw_corrupt(fmt::format("expected {} bytes of kernel arguments, got {}",
                                            program->parameter_bytes, parameters.size()));
  }
  launch.parameters.assign(parameters.begin(), parameters.end());
  launch.memory = restore_memory(read_document(document.at("memory").get<std::string>()));
  return restored;
} catch (const Json::exception& error) {
  chunk_reader_.throw_corrupt(error.what());
}

Json RecordingReader::read_document(const ChunkKey& key) const {
  return decode_cbor(chunk_reader_.read_chunk(key));
}

std::string RecordingReader::read_page(const ChunkKey& key, u64 expected_bytes) const {
  std::string page = chunk_reader_.read_chunk(key);
  if (page.size() != expected_bytes) {
    chunk_reader_.throw_corrupt(
        fmt::format("expected a page of {} bytes, got {}", expected_bytes, page.size()));
  }
  return page;
}

const LoadedModule& RecordingReader::restore_module(const ChunkKey& key) {
  LoadedModule& cached = module_cache_[key];
  if (cached.module) return cached;
  const Json document = read_document(key);
  LoadedModule loaded =
      parse_module_source(read_document(document.at("source").get<std::string>()));
  for_each_variable_address(loaded, [&](const std::string& name, Address& address) {
    address = document.at("addresses").value(name, Address{});
  });
  return cached = std::move(loaded);
}

Allocation RecordingReader::restore_allocation(const Json& document) const {
  const auto size = get_integer<u64>(document.at("size"));
  if (size > GlobalMemory::kMaxAllocationBytes) {
    chunk_reader_.throw_corrupt(fmt::format("an allocation of {} bytes exceeds the limit of {}",
                                            size, GlobalMemory::kMaxAllocationBytes));
  }
  Allocation restored(document.at("address").get<Address>(), size,
                      document.at("declared").get<ptx::Declaration>());
  for (u64 offset = 0; offset < size; offset += kRecordedPageBytes) {
    const auto key = document.at("pages").at(offset / kRecordedPageBytes).get<std::string>();
    if (key.empty()) continue;
    const std::string page = read_page(key, std::min(kRecordedPageBytes, size - offset));
    std::memcpy(restored.get_write_pointer(offset), page.data(), page.size());
  }
  if (const Json* keys = find_member(document, "unwritten"))
    restored.get_uninitialized_bytes() = restore_uninitialized_bytes(*keys, size);
  return restored;
}

ByteSet RecordingReader::restore_uninitialized_bytes(const Json& keys, u64 size) const {
  ByteSet bytes(size);
  for (u64 offset = 0; offset < size; offset += kRecordedPageBytes) {
    PageBitmap bits{};
    const std::string page =
        read_page(keys.at(offset / kRecordedPageBytes).get<std::string>(), sizeof bits);
    std::memcpy(bits.data(), page.data(), sizeof bits);
    // Each iteration consumes one run of initialized or of uninitialized bytes, within one bitmap
    // word.
    for (u64 position = offset, end = std::min(offset + kRecordedPageBytes, size);
         position < end;) {
      const u64 word = bits[(position - offset) / kBitsPerWord] >> (position % kBitsPerWord);
      const u64 bits_in_word = std::min(kBitsPerWord - position % kBitsPerWord, end - position);
      const u64 initialized_count = std::min<u64>(bits_in_word, std::countr_zero(word));
      bytes.erase(position, initialized_count);
      position += initialized_count != 0 ? initialized_count : std::countr_one(word);
    }
  }
  return bytes;
}

GlobalMemory RecordingReader::restore_memory(const Json& document) {
  const auto keys = document.at("allocations").get<std::vector<ChunkKey>>();
  const std::set<ChunkKey> needed_keys(keys.begin(), keys.end());
  std::erase_if(allocation_cache_,
                [&](const auto& entry) { return !needed_keys.contains(entry.first); });

  std::vector<Allocation> allocations;
  for (const ChunkKey& key : keys) {
    if (!allocation_cache_.contains(key))
      allocation_cache_.emplace(key, restore_allocation(read_document(key)));
    const Allocation& allocation = allocation_cache_.at(key);
    if (!allocations.empty()) {
      const u64 base = allocation.get_base().value;
      const u64 previous_base = allocations.back().get_base().value;
      if (base <= previous_base || base - previous_base < allocations.back().size()) {
        chunk_reader_.throw_corrupt(fmt::format(
            "the allocations at {:#x} and {:#x} overlap or are out of order", previous_base, base));
      }
    }
    allocations.push_back(allocation);
  }
  return {std::move(allocations), document.at("allocator").get<GlobalMemory::AllocatorState>()};
}

}  // namespace lanewise::sim
