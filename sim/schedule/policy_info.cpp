#include "sim/schedule/policy_info.hpp"

#include <array>

#include <fmt/format.h>

namespace lanewise::sim {

const PolicyInfo& get_policy_info(Policy policy) {
  static constexpr std::array kPolicies = {
#define LANEWISE_POLICY(enumerator, name, info) &(info),
#include "sim/schedule/policies.def"
#undef LANEWISE_POLICY
  };
  return *kPolicies[static_cast<std::size_t>(policy)];
}

std::string describe_policy(Policy policy, u64 seed) {
  const PolicyInfo& info = get_policy_info(policy);
  return info.uses_seed ? fmt::format("{} (seed {})", info.description, seed)
                        : std::string(info.description);
}

}  // namespace lanewise::sim
