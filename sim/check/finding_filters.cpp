#include "sim/check/finding_filters.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "ptx/source_line.hpp"

namespace lanewise::sim {
namespace {

bool is_same_line(const FindingLocation& a, const FindingLocation& b) {
  return a.source_location.file == b.source_location.file &&
         a.source_location.line == b.source_location.line;
}

bool involves_line(const Finding& finding, const FindingLocation& location) {
  return std::ranges::any_of(finding.locations, [&](const FindingLocation& other) {
    return is_same_line(location, other);
  });
}

bool is_derived_from(const Finding& finding, const Finding& cause) {
  if (!is_fault(cause) || !finding.memory_location || !cause.memory_location ||
      finding.memory_location->space != cause.memory_location->space) {
    return false;
  }
  switch (cause.kind) {
    case FindingKind::AsyncHazard:
      return (finding.kind == FindingKind::SharedRace || finding.kind == FindingKind::GlobalRace) &&
             std::ranges::all_of(cause.locations, [&](const FindingLocation& location) {
               return !location.access || involves_line(finding, location);
             });
    case FindingKind::SharedRace:
    case FindingKind::GlobalRace:
    case FindingKind::LockstepReliance:
    case FindingKind::OutOfBounds:
      return finding.kind == FindingKind::UninitRead &&
             involves_line(cause, finding.locations.front());
    default: return false;
  }
}

/// The list of kinds ends at the first word that is not a kind, so a reason may follow it.
bool has_ignore_comment(std::string line, FindingKind kind) {
  line.erase(0, std::min(line.find("//"), line.find("/*")));
  for (char& character : line) {
    const auto code = static_cast<unsigned char>(character);
    character =
        std::isalnum(code) != 0 || character == '-' ? static_cast<char>(std::tolower(code)) : ' ';
  }
  std::istringstream words(line);
  std::string previous;
  bool in_list = false;
  for (std::string word; words >> word; previous = word) {
    if (in_list && word == get_name(kind)) return true;
    in_list = (in_list && find_finding_kind(word)) || (previous == "lanewise" && word == "ignore");
  }
  return false;
}

}  // namespace

void remove_derived_findings(std::vector<Finding>& findings) {
  const std::vector<Finding> causes = findings;
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(
        causes, [&](const Finding& cause) { return is_derived_from(finding, cause); });
  });
}

void apply_suppressions(const ptx::Module& module, std::optional<FindingKind> fatal_kind,
                        std::vector<Finding>& findings) {
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind != fatal_kind &&
           std::ranges::any_of(finding.locations, [&](const FindingLocation& location) {
             return has_ignore_comment(
                 std::string(ptx::get_source_line(module, location.source_location)), finding.kind);
           });
  });
}

}  // namespace lanewise::sim
