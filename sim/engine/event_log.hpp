#pragma once

#include <utility>
#include <vector>

#include "sim/machine/events.hpp"

namespace lanewise::sim {

/// An observer that stores every event, in order.
class EventLog final : public Observer {
 public:
  std::vector<Event> events;

  /// Returns `subscribers` with this log added to every list.
  Subscribers add_to_subscribers(Subscribers subscribers) {
    for (Subscribers::ObserverList* list :
         {&subscribers.instructions, &subscribers.shared_accesses, &subscribers.global_accesses,
          &subscribers.control_flow, &subscribers.synchronization, &subscribers.lifecycle}) {
      list->push_back(this);
    }
    return subscribers;
  }

  void on_instruction(const Machine&, const InstructionEvent& event) override {
    append_event(event);
  }
  void on_access(const Machine&, const AccessEvent& event) override { append_event(event); }
  void on_fence(const Machine&, const FenceEvent& event) override { append_event(event); }
  void on_branch(const Machine&, const BranchEvent& event) override { append_event(event); }
  void on_merge(const Machine&, const MergeEvent& event) override { append_event(event); }
  void on_barrier_arrival(const Machine&, const BarrierArrivalEvent& event) override {
    append_event(event);
  }
  void on_barrier_release(const Machine&, const BarrierReleaseEvent& event) override {
    append_event(event);
  }
  void on_collective(const Machine&, const CollectiveEvent& event) override { append_event(event); }
  void on_fault(const Machine&, const Fault& fault) override { append_event(fault); }

 private:
  void append_event(Event event) { events.push_back(std::move(event)); }
};

}  // namespace lanewise::sim
