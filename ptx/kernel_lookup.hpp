#pragma once

#include <string_view>

#include "ptx/module.hpp"

namespace lanewise::ptx {

/// Returns the kernel whose mangled or C++ name is `name`, or the only kernel if `name` is empty.
/// Otherwise throws an InputError that lists the kernels.
const Function& find_kernel(const Module& module, std::string_view name);

}  // namespace lanewise::ptx
