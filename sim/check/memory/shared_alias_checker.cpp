#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "sim/check/block_state_pool.hpp"
#include "sim/check/checker.hpp"
#include "sim/check/name_formatting.hpp"

namespace lanewise::sim {
namespace {

// Reports two `extern __shared__` arrays that access the same bytes.
class SharedAliasChecker final : public Checker {
 public:
  void subscribe(Subscribers& subscribers) override;

  void on_access(const Machine& machine, const AccessEvent& event) override;
  void on_block_start(const Machine& machine, BlockId block) override;
  void on_block_end(const Machine& machine, BlockId block) override;
  bool can_join(const Checker& fork) const override {
    return std::ranges::includes(first_sites_,
                                 static_cast<const SharedAliasChecker&>(fork).first_sites_);
  }

 private:
  static constexpr u16 kNoArray = 0xFFFF;

  // The last write to a byte of dynamic shared memory.
  struct LastWrite {
    Pc site;
    // Index into Program::shared_variables.
    u16 array_index = kNoArray;
    u16 thread_index = 0;
  };

  void report_alias(const Machine& machine, const AccessEvent& event, u32 lane, u32 address,
                    const LastWrite& last_write);

  BlockStatePool<std::vector<LastWrite>> last_writes_;
  // For each pair of arrays, the sites of their first aliasing. Later occurrences are counted
  // there, so that each pair has one finding.
  std::map<std::pair<u32, u32>, std::pair<Pc, Pc>> first_sites_;
};

void SharedAliasChecker::subscribe(Subscribers& subscribers) {
  subscribers.shared_accesses.push_back(this);
  subscribers.lifecycle.push_back(this);
}

void SharedAliasChecker::on_block_start(const Machine& machine, BlockId block) {
  last_writes_.add_block(block, [] { return std::vector<LastWrite>(); })
      .assign(machine.get_launch().dynamic_shared_bytes, {});
}

void SharedAliasChecker::on_block_end(const Machine& /*machine*/, BlockId block) {
  last_writes_.remove_block(block);
}

void SharedAliasChecker::on_access(const Machine& machine, const AccessEvent& event) {
  const Program& program = machine.get_program();
  if (!is_data_access(program, event)) return;
  const std::optional<u32> variable_index =
      program.get_op_info(event.actor.pc).shared_variable_index;
  const bool is_dynamic_array =
      variable_index && program.shared_variables[*variable_index].is_dynamic();
  const u16 array_index = is_dynamic_array ? static_cast<u16>(*variable_index) : kNoArray;
  std::vector<LastWrite>& last_writes = last_writes_[event.actor.block];

  bool should_check = is_dynamic_array;
  for (const u32 lane : event.actor.lanes) {
    const u32 start = event.offsets[lane];
    const auto thread_index =
        static_cast<u16>(event.actor.get_thread_id(lane).get_index_in_block());
    for (u32 address = std::max(start, program.dynamic_shared_start);
         address < start + event.size_bytes; ++address) {
      LastWrite& last_write = last_writes[address - program.dynamic_shared_start];
      if (should_check && last_write.array_index != array_index &&
          last_write.array_index != kNoArray) {
        report_alias(machine, event, lane, address, last_write);
        should_check = false;
      }
      if (event.kind != AccessKind::Read)
        last_write = {event.actor.site, array_index, thread_index};
    }
  }
}

void SharedAliasChecker::report_alias(const Machine& machine, const AccessEvent& event, u32 lane,
                                      u32 address, const LastWrite& last_write) {
  const Launch& launch = machine.get_launch();
  const Program& program = machine.get_program();
  const u32 array_index = *program.get_op_info(event.actor.pc).shared_variable_index;
  // Overwriting the bytes through another array is harmless; reading the other array's data is not.
  const Severity severity = event.kind == AccessKind::Write ? Severity::Note : Severity::Warning;
  const u32 low_index = std::min<u32>(array_index, last_write.array_index);
  const u32 high_index = std::max<u32>(array_index, last_write.array_index);
  const auto [site, other_site] =
      first_sites_.try_emplace({low_index, high_index}, last_write.site, event.actor.site)
          .first->second;
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::SharedAlias, severity, site, other_site);
  if (finding == nullptr) return;

  const NamedArray earlier_array = get_shared_array(launch, last_write.array_index);
  const NamedArray later_array = get_shared_array(launch, array_index);
  const ThreadId writer{event.actor.block, WarpId{last_write.thread_index / kWarpSize},
                        last_write.thread_index % kWarpSize};
  const ThreadId thread = event.actor.get_thread_id(lane);
  finding->message = fmt::format(
      "Shared memory aliasing: {} and {} are the same memory, so {} {} the value written to {}.",
      earlier_array.get_name(), later_array.get_name(), later_array.format_element(address),
      severity == Severity::Note ? "overwrites" : "reads", earlier_array.format_element(address));
  finding->locations = {
      {program.get_location(last_write.site),
       fmt::format("{} writes {}", format_thread(launch, writer),
                   earlier_array.format_element(address)),
       writer, last_write.site, AccessKind::Write},
      {program.get_location(event.actor.site),
       fmt::format("{} {} {}", format_thread(launch, thread), get_access_verb(event.kind),
                   later_array.format_element(address)),
       thread, event.actor.site, event.kind}};
  finding->memory_location = {event.space, address, later_array.format_element(address)};
  finding->reason =
      "Every extern __shared__ array starts at the first byte of the block's dynamic shared "
      "memory.";
  finding->fix = fmt::format(
      "If {} and {} hold data at the same time, declare one array, make the other a pointer past "
      "its end, and launch with the sum of their sizes.",
      earlier_array.get_name(), later_array.get_name());
}

}  // namespace

PolymorphicChecker make_shared_alias_checker(const Launch& launch, const EnabledChecks& checks) {
  const auto dynamic_array_count =
      std::ranges::count_if(launch.program->shared_variables, &VariableLayout::is_dynamic);
  if (!checks.contains(FindingKind::SharedAlias) || dynamic_array_count < 2) return {};
  return SharedAliasChecker();
}

}  // namespace lanewise::sim
