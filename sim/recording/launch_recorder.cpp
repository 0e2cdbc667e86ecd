#include "sim/recording/launch_recorder.hpp"

#include <algorithm>
#include <utility>

#include "sim/recording/schema.hpp"
#include "support/json.hpp"

namespace lanewise::sim {
namespace {

ChunkKey write_document(ChunkWriter& writer, const Json& document,
                        ChunkKind kind = ChunkKind::Part) {
  return writer.write_chunk(kind, encode_cbor(document));
}

}  // namespace

void LaunchRecorder::record_launch(const Launch& launch, const LoadedModule& loaded_module,
                                   const Schedule& schedule) {
  Json document = {{"module", write_module(loaded_module)},
                   {"kernel", launch.program->get_kernel().name},
                   {"display_name", launch.program->get_kernel().display_name},
                   {"grid", launch.grid},
                   {"block", launch.block},
                   {"shared", launch.dynamic_shared_bytes},
                   {"cooperative", launch.is_cooperative},
                   {"parameters", make_binary(launch.parameters)},
                   {"memory", write_memory(launch.memory)},
                   {"banks", launch.bank_layout},
                   {"max_steps", launch.step_limit},
                   {"schedule", schedule}};
  if (launch.cluster) document["cluster"] = *launch.cluster;
  write_document(chunk_writer_, document, ChunkKind::Launch);
}

ChunkKey LaunchRecorder::write_module(const LoadedModule& loaded_module) {
  const ptx::Module& module = *loaded_module.module;
  ChunkKey& source_key = source_keys_[loaded_module.module];
  if (source_key.empty()) {
    source_key = write_document(
        chunk_writer_, {{"name", module.name}, {"ptx", *module.text}, {"files", module.files}});
  }
  Json addresses = Json::object();
  for_each_variable_address(loaded_module, [&](const std::string& name, Address address) {
    if (address != Address{}) addresses[name] = address;
  });
  return write_document(chunk_writer_, {{"source", source_key}, {"addresses", addresses}});
}

ChunkKey LaunchRecorder::write_memory(const GlobalMemory& memory) {
  std::map<Address, RecordedAllocation> current_allocations;
  Json allocations = Json::array();
  for (const Allocation& allocation : memory.get_allocations()) {
    std::vector<ChunkKey> page_keys = write_pages(allocation);
    Json document = {{"address", allocation.get_base()},
                     {"size", allocation.size()},
                     {"declared", allocation.get_declaration()},
                     {"pages", page_keys}};
    if (!allocation.get_uninitialized_bytes().empty())
      document["unwritten"] = write_uninitialized_bitmaps(allocation);
    allocations.push_back(write_document(chunk_writer_, document));
    // Host memory is modified in place, not copied on write, so it must be read for every launch.
    if (!allocation.is_host_mapped()) {
      current_allocations.emplace(allocation.get_base(),
                                  RecordedAllocation{allocation, std::move(page_keys)});
    }
  }
  previous_allocations_ = std::move(current_allocations);
  return write_document(
      chunk_writer_, {{"allocations", allocations}, {"allocator", memory.get_allocator_state()}});
}

std::vector<ChunkKey> LaunchRecorder::write_pages(const Allocation& allocation) {
  const auto previous = previous_allocations_.find(allocation.get_base());
  const bool has_previous = previous != previous_allocations_.end() &&
                            previous->second.allocation.size() == allocation.size();

  std::vector<ChunkKey> keys;
  for (u64 offset = 0; offset < allocation.size(); offset += kRecordedPageBytes) {
    const std::byte* page = allocation.get_read_pointer(offset);
    const std::string_view bytes(reinterpret_cast<const char*>(page),
                                 std::min(kRecordedPageBytes, allocation.size() - offset));
    if (has_previous && previous->second.allocation.get_read_pointer(offset) == page) {
      keys.push_back(previous->second.page_keys[keys.size()]);
    } else if (bytes.front() == '\0' && bytes.starts_with(bytes.substr(1))) {
      keys.emplace_back();  // an empty key denotes a page of zeros
    } else {
      keys.push_back(chunk_writer_.write_chunk(ChunkKind::Part, bytes));
    }
  }
  return keys;
}

std::vector<ChunkKey> LaunchRecorder::write_uninitialized_bitmaps(const Allocation& allocation) {
  std::vector<ChunkKey> keys;
  for (u64 offset = 0; offset < allocation.size(); offset += kRecordedPageBytes) {
    const u64 end = std::min(offset + kRecordedPageBytes, allocation.size());
    PageBitmap bits{};
    for (u64 position = offset; position < end; position += kBitsPerWord) {
      bits[(position - offset) / kBitsPerWord] = allocation.get_uninitialized_bytes().get_bits(
          position, std::min(kBitsPerWord, end - position));
    }
    keys.push_back(chunk_writer_.write_chunk(
        ChunkKind::Part, {reinterpret_cast<const char*>(bits.data()), sizeof bits}));
  }
  return keys;
}

}  // namespace lanewise::sim
