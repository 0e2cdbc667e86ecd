#include <fmt/format.h>

#include "sim/machine/instructions/device_printf.hpp"
#include "sim/machine/instructions/host_pointers.hpp"
#include "sim/machine/instructions/instructions.hpp"

namespace lanewise::sim {
namespace {

/// Reads memory by generic address on behalf of `lane`, and reports a fault for the first byte that
/// is out of bounds. `tracer` receives each read, as one by `printf`.
ByteReader make_byte_reader(Execution& execution, u32 lane, ValueTracer* tracer = nullptr) {
  return [&execution, lane, tracer](u64 address) -> u8 {
    const ResolvedAddress resolved = resolve_address(execution, ptx::Space::Generic, address);
    if (resolved.is_in_bounds(0, 1)) {
      const AccessPattern single_byte{.lanes = LaneMask::from_lane(lane), .size_bytes = 1};
      if (SpeculativeAllocation* speculative = resolved.get_speculative_state())
        speculative->memory->record_read(*speculative, resolved.get_lane_offsets(single_byte));
      if (tracer != nullptr) {
        AccessEvent event{
            .actor = execution.make_actor(single_byte.lanes),
            .space = resolved.space,
            .base = resolved.allocation != nullptr ? resolved.allocation->get_base() : Address{},
            .owner_block = resolved.owner_block != nullptr ? resolved.owner_block->id : BlockId{}};
        event.set_offsets(resolved.get_lane_offsets(single_byte));
        tracer->on_printf_read(execution.get_machine(), event);
      }
      return std::to_integer<u8>(*get_host_pointer<false>(execution, resolved, lane, 0));
    }
    if (execution.get_machine().get_status() == LaunchStatus::Running) {
      execution.raise_fault(LaneMask::from_lane(lane),
                            {.kind = Fault::Kind::OutOfBounds,
                             .space = resolved.space,
                             .address = address - get_window_base(resolved.space),
                             .size_bytes = 1});
    }
    return 0;
  };
}

HandlerResult execute_vprintf(Execution& execution, const Op& /*op*/, LaneMask active) {
  std::string& output = execution.get_printf_output();
  for (const u32 lane : active) {
    const PrintfResult formatted = format_device_printf(
        get_call_argument(execution, 0, lane), get_call_argument(execution, 1, lane),
        make_byte_reader(execution, lane, execution.subscribers.value_tracer));
    if (execution.get_machine().get_status() != LaunchStatus::Running) return HandlerResult::Yield;
    set_call_result(execution, lane, formatted.argument_count);
    if (output.size() >= kMaxPrintfBytes) continue;
    output += formatted.text;
    if (output.size() >= kMaxPrintfBytes)
      output +=
          fmt::format("\n[device printf output was truncated at {} MiB]\n", kMaxPrintfBytes >> 20U);
  }
  return HandlerResult::Next;
}

HandlerResult execute_assert_fail(Execution& execution, const Op& /*op*/, LaneMask active) {
  std::string condition =
      read_device_string(get_call_argument(execution, 0, active.get_first_lane()),
                         make_byte_reader(execution, active.get_first_lane()));
  return execution.raise_fault(active,
                               {.kind = Fault::Kind::Assertion, .detail = std::move(condition)});
}

HandlerResult execute_malloc(Execution& execution, const Op& /*op*/, LaneMask active) {
  for (const u32 lane : active) {
    const u64 size = get_call_argument(execution, 0, lane);
    set_call_result(execution, lane, execution.get_launch().memory.allocate_from_heap(size).value);
  }
  return HandlerResult::Next;
}

HandlerResult execute_free(Execution& execution, const Op& /*op*/, LaneMask active) {
  for (const u32 lane : active) {
    const Address base{get_call_argument(execution, 0, lane)};
    if (base == Address{} || execution.get_launch().memory.release_to_heap(base)) continue;
    return execution.raise_fault(
        LaneMask::from_lane(lane),
        {.kind = Fault::Kind::Trap,
         .detail = fmt::format(
             "the argument of free, {:#x}, was already freed or is not from device malloc",
             base.value)});
  }
  execution.mark_memory_changed();
  return HandlerResult::Next;
}

struct SyscallDefinition {
  std::string_view name;
  std::size_t argument_count;
  Syscall syscall;
  EffectHandler handler;
};

constexpr auto kSyscalls = std::to_array<SyscallDefinition>({
    {"vprintf", 2, Syscall::Printf, execute_vprintf},
    {"__assertfail", 5, Syscall::AssertFail, execute_assert_fail},
    {"malloc", 1, Syscall::Malloc, execute_malloc},
    {"free", 1, Syscall::Free, execute_free},
});

}  // namespace

void decode_syscall(OpBuilder& builder, const ptx::Function& callee) {
  const auto* const found = std::ranges::find(kSyscalls, callee.name, &SyscallDefinition::name);
  if (found == kSyscalls.end()) {
    throw UnsupportedInstruction(
        fmt::format("{} is not defined in this module", callee.display_name));
  }
  if (builder.info.arguments.size() != found->argument_count) {
    throw UnsupportedInstruction(fmt::format("the argument count of {} must be {}, got {}",
                                             found->name, found->argument_count,
                                             builder.info.arguments.size()));
  }
  builder.op.details = found->syscall;
  builder.op.effect_handler = found->handler;
  builder.context.program.depends_on_earlier_blocks |=
      found->syscall == Syscall::Malloc || found->syscall == Syscall::Free;
}

}  // namespace lanewise::sim
