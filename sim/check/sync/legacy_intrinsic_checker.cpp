#include <set>

#include <fmt/format.h>

#include "ptx/legacy_intrinsics.hpp"
#include "sim/check/checker.hpp"
#include "sim/check/name_formatting.hpp"

namespace lanewise::sim {
namespace {

std::set<SourceLine> find_legacy_intrinsic_lines(const Program& program) {
  std::set<SourceLine> lines;
  for (Pc pc; pc.value < program.ops.size(); ++pc.value) {
    if (program.get_op(pc).kind == OpKind::ActiveMask &&
        program.get_op_info(pc).operands.front().register_name == ptx::kLegacyMaskRegister) {
      lines.emplace(program, pc);
    }
  }
  return lines;
}

// Warns about calls of `__shfl`, `__ballot`, `__any` and `__all` without the `_sync` suffix.
class LegacyIntrinsicChecker final : public Checker {
 public:
  explicit LegacyIntrinsicChecker(std::set<SourceLine> intrinsic_lines)
      : intrinsic_lines_(std::move(intrinsic_lines)) {}
  void subscribe(Subscribers& subscribers) override { subscribers.synchronization.push_back(this); }

  void on_collective(const Machine& machine, const CollectiveEvent& event) override;

 private:
  std::set<SourceLine> intrinsic_lines_;
};

void LegacyIntrinsicChecker::on_collective(const Machine& machine, const CollectiveEvent& event) {
  const Actor& actor = event.actor;
  if (!intrinsic_lines_.contains({machine.get_program(), actor.site})) return;
  Finding* finding =
      log_.record_occurrence(machine, FindingKind::LockstepReliance, Severity::Warning, actor.site);
  if (finding == nullptr) return;
  finding->message =
      "Implicit warp synchronization: a warp intrinsic without _sync assumes that the lanes are "
      "converged.";
  finding->locations = {
      make_finding_location(machine.get_program(), actor,
                            fmt::format("executed by {} in this run", format_lanes(actor.lanes)))};
  finding->reason =
      "The intrinsic operates on whichever lanes are active. Since Volta, lanes may reach it "
      "separately, and CUDA 13 no longer compiles it.";
  finding->fix =
      "Use the _sync form with a mask of the participating lanes, such as "
      "__shfl_down_sync(0xffffffff, value, 16).";
}

}  // namespace

PolymorphicChecker make_legacy_intrinsic_checker(const Launch& launch,
                                                 const EnabledChecks& checks) {
  if (!checks.contains(FindingKind::LockstepReliance)) return {};
  std::set<SourceLine> intrinsic_lines = find_legacy_intrinsic_lines(*launch.program);
  if (intrinsic_lines.empty()) return {};
  return LegacyIntrinsicChecker(std::move(intrinsic_lines));
}

}  // namespace lanewise::sim
