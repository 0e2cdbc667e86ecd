#include "ptx/kernel_lookup.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "ptx/symbol_names.hpp"
#include "support/input_error.hpp"
#include "support/spelling_suggestion.hpp"

namespace lanewise::ptx {
namespace {

/// Removes what users and demanglers write differently: spaces, and integer suffixes as in `256u`.
std::string normalize_name(std::string_view name) {
  std::string result;
  bool in_number = false;
  char previous = ' ';
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    const bool is_suffix = in_number && std::string_view("uUlL").contains(c);
    const bool starts_argument = std::string_view("<,- ").contains(previous);
    in_number = is_suffix || (is_digit && (in_number || starts_argument));
    if (c != ' ' && !is_suffix) result += c;
    previous = c;
  }
  return result;
}

using KernelList = std::vector<const Function*>;

/// Overloads share a C++ name, so each is listed with its mangled symbol.
std::string format_kernel_list(const KernelList& kernels) {
  constexpr std::size_t kMaxListedKernels = 30;
  std::string text;
  for (std::size_t i = 0; i < std::min(kernels.size(), kMaxListedKernels); ++i) {
    const Function& kernel = *kernels[i];
    text += "\n  " + kernel.display_name;
    if (std::ranges::count(kernels, kernel.display_name, &Function::display_name) > 1) {
      text += fmt::format(" ({})", kernel.name);
    }
  }
  if (kernels.size() > kMaxListedKernels)
    text += fmt::format("\n  and {} more", kernels.size() - kMaxListedKernels);
  return text;
}

/// Compares `name` with ever less qualified kernel names, and returns the matches at the first
/// level that has any.
KernelList find_matching_kernels(const KernelList& kernels, std::string_view name) {
  using NameGetter = std::string_view (*)(const Function&);
  constexpr std::array<NameGetter, 5> kNameGetters = {
      [](const Function& f) { return f.name; },
      [](const Function& f) { return std::string_view(f.display_name); },
      [](const Function& f) { return strip_scopes(f.display_name); },
      [](const Function& f) { return strip_template_arguments(f.display_name); },
      [](const Function& f) { return strip_template_arguments(strip_scopes(f.display_name)); },
  };
  const std::string normalized_name = normalize_name(name);
  KernelList matches;
  for (const NameGetter get_spelling : kNameGetters) {
    for (const Function* kernel : kernels) {
      if (normalize_name(get_spelling(*kernel)) == normalized_name) matches.push_back(kernel);
    }
    if (!matches.empty()) break;
  }
  return matches;
}

}  // namespace

const Function& find_kernel(const Module& module, std::string_view name) {
  KernelList kernels;
  for (const Function& function : module.functions) {
    if (function.is_kernel && function.has_body) kernels.push_back(&function);
  }
  if (kernels.empty()) {
    throw InputError(
        fmt::format("{}: there is no kernel (a kernel template must be instantiated in the file)",
                    module.name));
  }

  const KernelList matches = name.empty() ? kernels : find_matching_kernels(kernels, name);
  if (matches.size() == 1) return *matches.front();
  if (matches.empty()) {
    std::vector<std::string_view> spellings;
    for (const Function* kernel : kernels) {
      spellings.insert(
          spellings.end(),
          {kernel->display_name, strip_template_arguments(strip_scopes(kernel->display_name))});
    }
    throw InputError(fmt::format("{}: there is no kernel named '{}'{}; the kernels are:{}",
                                 module.name, name, suggest_spelling(name, spellings),
                                 format_kernel_list(kernels)));
  }
  if (name.empty()) {
    throw InputError(fmt::format(
        "{}: there are several kernels; select one with --kernel, or a scenario's kernel key:{}",
        module.name, format_kernel_list(matches)));
  }
  throw InputError(fmt::format("{}: there are several kernels named '{}'; select one of:{}",
                               module.name, name, format_kernel_list(matches)));
}

}  // namespace lanewise::ptx
