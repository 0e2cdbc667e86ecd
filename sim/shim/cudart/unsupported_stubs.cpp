#include "sim/shim/cudart/unsupported_calls.hpp"

#define LANEWISE_UNSUPPORTED(name) \
  extern "C" [[gnu::weak]] int name() { return lanewise::cudart::handle_unsupported_call(#name); }
#include "cuda_calls.inc"
