#include "sim/explore/read_differences.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include <fmt/format.h>

#include "sim/check/finding_log.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/explore/result_difference.hpp"
#include "sim/explore/typed_values.hpp"
#include "sim/explore/unchecked_simulation.hpp"

namespace lanewise::sim {
namespace {

/// Reads beyond this count are not compared.
constexpr u64 kMaxRecordedReads = u64{1} << 22;

/// The value that one thread obtained from one instruction.
struct ReadRecord {
  Pc pc;
  u64 address = 0;
  std::array<std::byte, 8> value{};
};

/// Calls `on_read` for each value that a thread obtains from memory or from `activemask`.
class ReadObserver : public Observer {
 public:
  explicit ReadObserver(bool includes_weak_reads) : includes_weak_reads_(includes_weak_reads) {}

  void on_instruction(const Machine& machine, const InstructionEvent& event) override {
    if (machine.get_program().get_op(event.actor.pc).kind != OpKind::ActiveMask) return;
    const ReadRecord record{
        event.actor.pc, 0,
        std::bit_cast<std::array<std::byte, 8>>(u64{event.actor.lanes.get_bits()})};
    for (const u32 lane : event.actor.lanes) on_read(machine, event.actor, lane, record, nullptr);
  }

  void on_access(const Machine& machine, const AccessEvent& event) override {
    if (event.kind != AccessKind::Read || event.copy_stage != CopyStage::None ||
        machine.get_program().get_op_info(event.actor.pc).is_polling_read ||
        (event.ordering == Ordering::Weak && !includes_weak_reads_)) {
      return;
    }
    for (const u32 lane : event.actor.lanes) {
      ReadRecord record{event.actor.pc, get_lane_address(event, lane)};
      const auto value =
          std::span(record.value).first(std::min<u32>(event.size_bytes, sizeof record.value));
      if (event.space == ptx::Space::Shared) {
        std::memcpy(value.data(),
                    &machine.find_block(event.owner_block)->shared_memory[record.address],
                    value.size());
      } else {
        machine.get_memory().read({record.address}, value);
      }
      on_read(machine, event.actor, lane, record, &event);
    }
  }

 private:
  /// `access` is null for `activemask`.
  virtual void on_read(const Machine& machine, const Actor& actor, u32 lane,
                       const ReadRecord& record, const AccessEvent* access) = 0;

  bool includes_weak_reads_;
};

struct ThreadReadLog {
  std::vector<ReadRecord> records;
  std::size_t compared_count = 0;
};
using ReadLogsByThread = std::map<ThreadId, ThreadReadLog>;

class ReadRecorder final : public ReadObserver {
 public:
  using ReadObserver::ReadObserver;
  ReadLogsByThread logs;
  u64 read_count = 0;

 private:
  void on_read(const Machine&, const Actor& actor, u32 lane, const ReadRecord& record,
               const AccessEvent*) override {
    ++read_count;
    logs[actor.get_thread_id(lane)].records.push_back(record);
  }
};

class ReadComparator final : public ReadObserver {
 public:
  ReadComparator(const Program& program, ReadLogsByThread logs, bool includes_weak_reads,
                 std::optional<Finding::MemoryLocation> watched_location)
      : ReadObserver(includes_weak_reads),
        logs_(std::move(logs)),
        watched_location_(std::move(watched_location)),
        is_op_visited_(program.ops.size()) {}

  ReadDifferences differences;

  void on_instruction(const Machine& machine, const InstructionEvent& event) override {
    ReadObserver::on_instruction(machine, event);
    const Pc pc = event.actor.pc;
    if (event.actor.lanes.none() || is_op_visited_[pc.value]) return;
    is_op_visited_[pc.value] = true;
    const Program& program = machine.get_program();
    const Op& op = program.get_op(pc);
    const OpInfo& info = program.get_op_info(pc);
    const auto record_first = [&](std::optional<FindingLocation>& location, const char* label) {
      if (!location) location = make_finding_location(program, event.actor, label);
    };
    if (info.reads_clock) record_first(differences.nondeterministic_op, "the clock is read here");
    if (const auto* syscall = op.find_details<Syscall>();
        syscall != nullptr && *syscall == Syscall::Malloc)
      record_first(differences.nondeterministic_op, "memory is allocated here");

    const bool is_atomic_load_or_store =
        (op.kind == OpKind::Load || op.kind == OpKind::Store) &&
        (op.ordering == Ordering::Relaxed || is_acquire_or_release(op.ordering));
    if (op.kind != OpKind::Atomic && !is_atomic_load_or_store && !info.is_polling_read) return;
    const char* const label = "threads execute this in a different order";
    record_first(differences.any_atomic, label);
    if (!op.is_result_unused || op.atomic_operation == AtomicOperation::Exchange) {
      record_first(differences.order_dependent_atomic, label);
    }
  }

  void on_access(const Machine& machine, const AccessEvent& event) override {
    ReadObserver::on_access(machine, event);
    if (event.ordering == Ordering::Volatile && !differences.warps_share_volatile)
      record_volatile_access(event);
    if (event.kind == AccessKind::Atomic && event.space == ptx::Space::Global)
      record_atomic_counters(machine.get_program(), event);
    if (!watched_location_ || event.kind == AccessKind::Read ||
        event.space != watched_location_->space)
      return;
    for (const u32 lane : event.actor.lanes) {
      if (watched_location_->address - get_lane_address(event, lane) >= event.size_bytes) continue;
      differences.last_write = make_lane_location(
          machine, event.actor, lane,
          fmt::format("{} {} last", get_access_verb(event.kind), watched_location_->name));
      differences.is_last_write_volatile = event.ordering == Ordering::Volatile;
    }
  }

 private:
  static FindingLocation make_lane_location(const Machine& machine, Actor actor, u32 lane,
                                            const std::string& action) {
    actor.lanes = LaneMask::from_lane(lane);
    return make_finding_location(
        machine.get_program(), actor,
        fmt::format("{} {}", format_thread(machine.get_launch(), actor.get_thread_id(lane)),
                    action));
  }

  void on_read(const Machine& machine, const Actor& actor, u32 lane, const ReadRecord& record,
               const AccessEvent* access) override {
    const auto entry = logs_.find(actor.get_thread_id(lane));
    if (entry == logs_.end() || entry->second.compared_count == entry->second.records.size())
      return;
    const ReadRecord reference = entry->second.records[entry->second.compared_count++];
    if (reference.pc != record.pc || reference.address != record.address) {
      logs_.erase(entry);  // The thread has taken another path.
    } else if (reference.value != record.value) {
      access != nullptr ? record_read_difference(machine, *access, lane, record, reference)
                        : record_mask_difference(machine, actor, lane, reference);
    }
  }

  void record_atomic_counters(const Program& program, const AccessEvent& event) {
    constexpr std::size_t kMaxAtomicCounters = 4096;
    const Op& op = program.get_op(event.actor.pc);
    if (differences.atomic_counters.size() >= kMaxAtomicCounters || ptx::is_float(op.type) ||
        (op.atomic_operation != AtomicOperation::Add &&
         op.atomic_operation != AtomicOperation::Increment)) {
      return;
    }
    for (const u32 lane : event.actor.lanes)
      differences.atomic_counters[{get_lane_address(event, lane)}] = event.size_bytes;
  }

  void record_volatile_access(const AccessEvent& event) {
    const u64 owner = event.space == ptx::Space::Shared ? event.owner_block.value + 1 : 0;
    const ThreadId warp = event.actor.get_thread_id(0);
    for (const u32 lane : event.actor.lanes) {
      const auto insertion =
          first_volatile_warps_.try_emplace({owner, get_lane_address(event, lane)}, warp);
      differences.warps_share_volatile |= insertion.first->second != warp;
    }
  }

  void record_mask_difference(const Machine& machine, const Actor& actor, u32 lane,
                              const ReadRecord& reference) {
    const SourceLine line(machine.get_program(), actor.site);
    if (std::ranges::any_of(differences.active_masks, [&](const FindingLocation& recorded) {
          return SourceLine(machine.get_program(), recorded.pc) == line;
        })) {
      return;
    }
    const LaneMask expected(static_cast<u32>(std::bit_cast<u64>(reference.value)));
    differences.active_masks.push_back(make_lane_location(
        machine, actor, lane,
        fmt::format("finds {} active, not {}", format_lanes(actor.lanes), format_lanes(expected))));
    if (!differences.first_read) differences.first_read = differences.active_masks.back();
  }

  void record_read_difference(const Machine& machine, const AccessEvent& access, u32 lane,
                              const ReadRecord& record, const ReadRecord& reference) {
    const bool is_first_volatile = access.ordering == Ordering::Volatile &&
                                   !differences.volatile_read &&
                                   machine.get_program().is_user_code(access.actor.site);
    if (differences.first_read && !is_first_volatile) return;
    const auto array =
        find_array(machine.get_launch(), access.space, record.address, access.actor.pc);
    const auto format_record = [&](const ReadRecord& read_record) {
      return format_value(array ? array->declaration : nullptr,
                          std::span(read_record.value)
                              .first(std::min<u32>(access.size_bytes, sizeof read_record.value)));
    };
    const FindingLocation location =
        make_lane_location(machine, access.actor, lane,
                           fmt::format("reads {} from {}, not {}", format_record(record),
                                       format_element_name(machine.get_launch(), access.space,
                                                           record.address, access.actor.pc),
                                       format_record(reference)));
    if (!differences.first_read) differences.first_read = location;
    if (is_first_volatile) differences.volatile_read = location;
  }

  ReadLogsByThread logs_;
  std::optional<Finding::MemoryLocation> watched_location_;
  std::vector<bool> is_op_visited_;
  /// The first warp to make a `volatile` access to each address. Shared addresses are keyed by
  /// their block too.
  std::map<std::pair<u64, u64>, ThreadId> first_volatile_warps_;
};

}  // namespace

ReadDifferences find_read_differences(
    const Launch& launch, const Schedule& schedule, bool includes_weak_reads,
    const std::optional<Finding::MemoryLocation>& watched_location) {
  constexpr u64 kReadLimitCheckSteps = 1024;
  ReadRecorder recorder(includes_weak_reads);
  for (UncheckedSimulation simulation(launch, {});
       simulation.is_running() && recorder.read_count < kMaxRecordedReads;) {
    simulation.run(recorder, kReadLimitCheckSteps);
  }
  ReadComparator comparator(*launch.program, std::move(recorder.logs), includes_weak_reads,
                            watched_location);
  UncheckedSimulation(launch, schedule).run(comparator);
  return std::move(comparator.differences);
}

}  // namespace lanewise::sim
