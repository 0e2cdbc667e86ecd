#include "sim/check/race/race_report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/check/finding_identity.hpp"
#include "sim/check/finding_log.hpp"
#include "sim/check/name_formatting.hpp"
#include "sim/check/race/lost_update.hpp"
#include "sim/check/race/race_rules.hpp"

namespace lanewise::sim {
namespace {

struct RaceAdvice {
  std::string reason;
  std::string fix;
};

RaceAdvice make_volatile_advice(bool is_same_warp) {
  if (is_same_warp) {
    return {
        "volatile prevents the compiler from removing loads and stores, but does not keep lanes "
        "converged. Since Volta the lanes of a warp are scheduled independently, so the read can "
        "execute before or after the write.",
        "Put __syncwarp() between the write and the read, and again before the next write; "
        "volatile is then not needed. Or pass the values with __shfl_sync."};
  }
  return {
      "volatile prevents the compiler from removing loads and stores, but does not synchronize "
      "warps, so the read can execute before or after the write.",
      "Put __syncthreads() between the two accesses."};
}

RaceAdvice make_strong_pair_advice(const AccessRecord& earlier, const AccessRecord& later) {
  if (earlier.element_size != later.element_size) {
    return {fmt::format("Atomic and volatile accesses are race-free only if they have the same "
                        "size; these have {} and {} bytes.",
                        earlier.element_size, later.element_size),
            "Use one type for every access to this location."};
  }
  if (earlier.has_cluster_scope && later.has_cluster_scope) {
    return {"The accesses are in different clusters, and at least one has only cluster scope.",
            "Use device scope for both."};
  }
  return {"The accesses are in different blocks, and at least one has only block scope.",
          "Use device scope for both: atomicAdd rather than atomicAdd_block, for example."};
}

RaceAdvice make_inter_block_advice() {
  return {
      "Blocks run in any order, and __syncthreads() synchronizes only one block. No release by the "
      "first thread synchronizes with an acquire by the second at device scope.",
      "Give each block its own elements, use atomics, or split the kernel in two. To pass data "
      "with a flag or a lock, put __threadfence() both before setting it and after observing it."};
}

RaceAdvice make_intra_block_advice(const DataRace& race, bool is_reversed, bool is_same_warp) {
  const std::string_view sync_call = is_same_warp ? "__syncwarp()" : "__syncthreads()";
  RaceAdvice advice;
  advice.reason = is_same_warp ? "The threads are in the same warp, but that does not order their "
                                 "accesses: lanes are scheduled independently, and the compiler "
                                 "may reorder the accesses or keep a value in a register."
                               : "The threads are in different warps, and there is no barrier "
                                 "between the two accesses in which both participate.";

  const AccessRecord& first = (is_reversed ? race.later : race.earlier).record;
  const AccessRecord& second = (is_reversed ? race.earlier : race.later).record;
  if (!first.is_write()) {
    advice.fix = fmt::format(
        "Put {} after the read, so that the value is not overwritten while it is needed.",
        sync_call);
  } else if (!second.is_write()) {
    advice.fix = fmt::format("Put {} between the write and the read.", sync_call);
  } else {
    advice.fix = fmt::format(
        "If each thread should have its own element, correct the index. Otherwise put {} between "
        "the two, or make both atomic.",
        sync_call);
  }
  return advice;
}

RaceAdvice make_mixed_atomic_advice(const DataRace& race, bool is_same_block) {
  const AccessRecord& weak_access =
      race.earlier.record.is_strong ? race.later.record : race.earlier.record;
  return {
      "An atomic is race-free only with other atomic or volatile accesses; a non-atomic access "
      "needs synchronization.",
      fmt::format(
          "{} If a stale value is acceptable, {} with cuda::atomic_ref or through volatile.",
          is_same_block ? "If the non-atomic access should come before or after all the atomics, "
                          "put __syncthreads() between them."
                        : "Blocks run in any order, so initialize the value, or read the total, in "
                          "the host code or another launch.",
          weak_access.is_write() ? "store" : "load")};
}

RaceAdvice make_race_advice(const Program& program, const HappensBefore& happens_before,
                            const DataRace& race, const Finding& finding) {
  const AccessRecord& earlier = race.earlier.record;
  const AccessRecord& later = race.later.record;
  const ThreadId later_thread = race.later.thread;
  const bool is_same_block = earlier.block == later.block;
  const bool is_same_warp = is_same_block && earlier.warp == later.warp;

  if (race.is_same_value) {
    return {
        "This is a data race under the memory model, but it is benign in this run: either order "
        "leaves the same value.",
        ""};
  }
  if (is_lost_update(program, finding) && earlier.is_strong == later.is_strong) {
    return {
        "This is a non-atomic read-modify-write, so two threads can read the same old value, "
        "and one update is lost.",
        "Use an atomic such as atomicAdd, or give each thread its own element. Under a lock, put "
        "__threadfence() after acquiring it and before releasing it."};
  }
  if (race.is_same_instruction) {
    return {
        "Lanes of one store write different values to one address. Only one write takes effect, "
        "and which one is undefined.",
        "Give each thread its own element, let one thread write, or use an atomic."};
  }
  if (are_morally_strong(earlier, later))
    return is_same_block ? make_volatile_advice(is_same_warp) : make_inter_block_advice();
  if (happens_before
          .get_lanes_ordered_by_fence(earlier.get_timestamp(), later_thread.warp, later_thread.lane)
          .contains(race.earlier.thread.lane)) {
    return {
        "The first thread released its access, and the second has observed that flag or counter, "
        "but without an acquire: a relaxed atomic or volatile read does not order later accesses.",
        fmt::format("Put {} after the read or atomic that observes the flag, or make that an "
                    "acquire operation.",
                    is_same_block ? "__threadfence_block()" : "__threadfence()")};
  }
  if (earlier.is_strong && later.is_strong) return make_strong_pair_advice(earlier, later);
  if (program.get_op(earlier.site).kind == OpKind::Mbarrier &&
      program.get_op(later.site).kind == OpKind::Mbarrier) {
    return {"An mbarrier cannot order its own initialization.",
            fmt::format("Put {} between its init and its first use.",
                        is_same_block ? "__syncthreads()" : "cluster.sync()")};
  }
  if (earlier.kind == AccessKind::Atomic || later.kind == AccessKind::Atomic) {
    return make_mixed_atomic_advice(race, is_same_block);
  }
  if (is_same_block)
    return make_intra_block_advice(race, is_intended_order_reversed(program, finding),
                                   is_same_warp);
  if (happens_before.get_cluster() && !race.is_across_clusters) {
    return {"The blocks are in one cluster, but __syncthreads() synchronizes only one block.",
            "Put cluster.sync() between the two accesses."};
  }
  RaceAdvice advice = make_inter_block_advice();
  if (race.is_across_clusters) advice.reason += " Cluster scope does not include other clusters.";
  return advice;
}

std::string format_race_message(const Launch& launch, const DataRace& race, FindingKind kind,
                                std::string_view element_name) {
  // A block that both threads share is named once, after them.
  const bool is_same_block = race.earlier.thread.block == race.later.thread.block;
  const auto format_name = is_same_block ? format_thread_in_block : format_thread;
  const std::string earlier_thread = format_name(launch, race.earlier.thread);
  const std::string later_thread = format_name(launch, race.later.thread);
  const std::string block =
      is_same_block && launch.grid.count() > 1
          ? fmt::format(" ({})", format_block(launch, race.later.thread.block))
          : "";
  // The name of an address outside every array already includes its state space.
  const std::string location =
      find_array(launch, race.space, race.address, race.later.record.site)
          ? fmt::format("{} memory {}", ptx::get_name(race.space), element_name)
          : std::string(element_name);

  if (race.is_same_value || race.is_same_instruction) {
    return fmt::format(
        "Data race on {}: {} and {}{} write {}.", location, earlier_thread, later_thread, block,
        race.is_same_value ? "the same value" : "different values in one instruction");
  }
  const std::string accesses =
      fmt::format("{} by {} and {} by {}{}", get_access_noun(race.later.record.kind), later_thread,
                  get_access_noun(race.earlier.record.kind), earlier_thread, block);
  if (kind == FindingKind::LockstepReliance) {
    return fmt::format(
        "Implicit warp synchronization on {}: {} are ordered only if the warp runs in lockstep.",
        location, accesses);
  }
  return fmt::format("Data race on {}: {} with no synchronization between them.", location,
                     accesses);
}

}  // namespace

bool is_intended_order_reversed(const Program& program, const Finding& race) {
  const Pc earlier = race.locations.front().pc;
  const Pc later = race.locations.back().pc;
  if (program.get_op_info(earlier).function_index != program.get_op_info(later).function_index)
    return false;
  bool has_sync_between = false;
  for (Pc pc = std::min(earlier, later); pc < std::max(earlier, later); ++pc.value) {
    const OpKind kind = program.get_op(pc).kind;
    has_sync_between |=
        (kind == OpKind::Barrier || kind == OpKind::SyncWarp || kind == OpKind::Call) &&
        program.get_location(pc) == race.last_sync_location;
  }
  return (later < earlier) != has_sync_between;
}

void describe_race(const Launch& launch, const HappensBefore& happens_before, const DataRace& race,
                   Finding& finding) {
  for (const DataRace::RaceAccess* access : {&race.earlier, &race.later}) {
    const AccessRecord& record = access->record;
    finding.locations.push_back(
        {launch.program->get_location(record.site),
         fmt::format("{} {} {}", format_thread(launch, access->thread),
                     get_access_verb(record.kind),
                     format_element_name(launch, race.space, race.address, record.site)),
         access->thread, record.site, record.kind});
  }
  const std::string element_name =
      format_element_name(launch, race.space, race.address, race.later.record.site);

  finding.memory_location = {race.space, race.address, element_name};

  finding.message = format_race_message(launch, race, finding.kind, element_name);

  if (race.earlier.thread.block == race.later.thread.block) {
    if (const auto sync_site =
            happens_before.find_last_common_sync(race.earlier.thread, race.later.thread)) {
      finding.last_sync_location = launch.program->get_location(*sync_site);
    }
  }
  RaceAdvice advice = make_race_advice(*launch.program, happens_before, race, finding);
  finding.reason = std::move(advice.reason);
  finding.fix = std::move(advice.fix);
}

void widen_warp_level_fixes(std::vector<Finding>& findings) {
  const auto is_same_access = [](const FindingLocation& a, const FindingLocation& b) {
    return a.source_location.file == b.source_location.file &&
           a.source_location.line == b.source_location.line && a.access == b.access;
  };
  std::vector<FindingLocation> inter_warp_accesses;
  for (const Finding& finding : findings) {
    if (!is_race(finding)) continue;
    const std::optional<ThreadId> earlier = finding.locations.front().thread;
    const std::optional<ThreadId> later = finding.locations.back().thread;
    if (earlier && later && earlier->block == later->block && earlier->warp != later->warp)
      std::ranges::copy(finding.locations, std::back_inserter(inter_warp_accesses));
  }
  for (Finding& finding : findings) {
    if (is_race(finding) && finding.fix.contains("__syncwarp()") &&
        std::ranges::find_first_of(finding.locations, inter_warp_accesses, is_same_access) !=
            finding.locations.end()) {
      finding.fix =
          "One of these accesses also races with other warps, which only __syncthreads() orders. "
          "Fix that data race first: the barrier orders the lanes of each warp too.";
    }
  }
}

}  // namespace lanewise::sim
