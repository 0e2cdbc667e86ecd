#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanewise::ptx {

/// Returns the C++ spelling of `symbol`, without anonymous and internal-linkage namespaces.
std::string demangle(std::string_view symbol);

/// The C++ name of a function's symbol, without return type and parameters: "ns::sum<float, 4>".
std::string demangle_function_name(std::string_view symbol);

/// The parameter types in a function's symbol, such as "float const*". Empty if `symbol` is not
/// mangled.
std::vector<std::string> demangle_parameter_types(std::string_view symbol);

/// The C++ name of a variable's symbol, without its scopes: "tile".
std::string demangle_variable_name(std::string_view symbol);

/// Returns "sum<ns::T>" for "ns::sum<ns::T>".
std::string_view strip_scopes(std::string_view name);

/// Returns "ns::sum" for "ns::sum<float>".
std::string_view strip_template_arguments(std::string_view name);

}  // namespace lanewise::ptx
