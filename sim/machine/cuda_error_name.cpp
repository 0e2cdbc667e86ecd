#include "sim/machine/cuda_error_name.hpp"

namespace lanewise::sim {

std::string_view get_cuda_error_name(const Machine& machine) {
  if (!machine.get_fault()) return "cudaSuccess";
  switch (machine.get_fault()->kind) {
    case Fault::Kind::OutOfBounds:
    case Fault::Kind::StackOverflow: return "cudaErrorIllegalAddress";
    case Fault::Kind::MisalignedStride:
    case Fault::Kind::Misaligned: return "cudaErrorMisalignedAddress";
    case Fault::Kind::Assertion: return "cudaErrorAssert";
    case Fault::Kind::Trap: return "cudaErrorLaunchFailure";
    case Fault::Kind::Deadlock:
    case Fault::Kind::Livelock:
    case Fault::Kind::StepLimit: return "cudaErrorLaunchTimeout";
    case Fault::Kind::Unsupported: return "cudaErrorNotSupported";
    default: return "cudaErrorIllegalInstruction";
  }
}

}  // namespace lanewise::sim
