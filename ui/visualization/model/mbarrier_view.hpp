#pragma once

#include <optional>
#include <string>

#include "sim/machine/mbarrier.hpp"
#include "ui/visualization/model/step_snapshot.hpp"

namespace lanewise::ui {

/// The effect of one step on an mbarrier.
struct MbarrierView {
  enum class MbarrierOperation : u8 { Initialize, Arrive, UpdateTxCount, TestWait };

  MbarrierOperation operation = MbarrierOperation::Arrive;
  std::string name;
  sim::Mbarrier before{};
  sim::Mbarrier after{};
  /// For `TestWait`: the lanes that observed their phase as complete.
  sim::LaneMask passed_lanes;

  bool completes_phase() const {
    return operation != MbarrierOperation::Initialize && before.phase != after.phase;
  }
};

/// Returns nullopt if the mbarrier's address is outside the block's shared memory.
std::optional<MbarrierView> get_mbarrier_view(const StepSnapshot& snapshot);

}  // namespace lanewise::ui
