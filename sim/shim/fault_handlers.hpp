#pragma once

namespace lanewise::shim {

/// Handles SIGSEGV and SIGTRAP for the HostProcess: an access to a protected page is checked and
/// then resumed. Any other signal goes to the handler that was installed before.
void install_fault_handlers();

}  // namespace lanewise::shim
