#include "sim/check/finding_log.hpp"

#include <algorithm>

namespace lanewise::sim {

// Flattened to inline the map lookup: a racy kernel calls this for nearly every lane of an access.
[[gnu::flatten]] Finding* FindingLog::record_occurrence(const Machine& machine, FindingKind kind,
                                                        Severity severity, Pc site, Pc other_site,
                                                        ThreadDistance thread_distance) {
  // The user cannot act on a note about library code.
  if (severity == Severity::Note && !machine.get_program().is_user_code(site)) return nullptr;
  const SourceLine a(machine.get_program(), site);
  const SourceLine b(machine.get_program(), other_site);
  const u64 step = machine.get_counters().warp_instructions;
  const auto [it, is_new] = entries_.try_emplace({kind, std::min(a, b), std::max(a, b), severity});
  Entry& entry = it->second;
  if (is_new) {
    entry = {{.kind = kind, .severity = severity, .step = step}, step, thread_distance};
    return &entry.finding;
  }
  if (entry.last_step != step) ++entry.finding.occurrence_count;
  entry.last_step = step;
  if (thread_distance <= entry.thread_distance) return nullptr;
  entry = {{.kind = kind,
            .severity = severity,
            .occurrence_count = entry.finding.occurrence_count,
            .step = step},
           step,
           thread_distance};
  return &entry.finding;
}

bool FindingLog::has_note(const Program& program, FindingKind kind, Pc site) const {
  const SourceLine line(program, site);
  return !program.is_user_code(site) || entries_.contains({kind, line, line, Severity::Note});
}

void FindingLog::add_note_occurrences(const Program& program, FindingKind kind, Pc site,
                                      u64 count) {
  if (!program.is_user_code(site)) return;
  const SourceLine line(program, site);
  const auto [it, is_new] = entries_.try_emplace({kind, line, line, Severity::Note});
  it->second.finding.occurrence_count += is_new ? count - 1 : count;
}

void FindingLog::retain_if(const std::function<bool(Finding&)>& predicate) {
  for (auto it = entries_.begin(); it != entries_.end();)
    it = predicate(it->second.finding) ? std::next(it) : entries_.erase(it);
}

void FindingLog::merge(const FindingLog& other) {
  if (other.fatal_kind_) fatal_kind_ = other.fatal_kind_;
  for (const auto& [key, other_entry] : other.entries_) {
    const auto [it, is_new] = entries_.try_emplace(key, other_entry);
    if (is_new) continue;
    Finding& finding = it->second.finding;
    const u64 total_count = finding.occurrence_count + other_entry.finding.occurrence_count;
    if (other_entry.finding.step < finding.step) finding = other_entry.finding;
    finding.occurrence_count = total_count;
  }
}

void FindingLog::append(FindingLog& later_log, u64 start_step) {
  for (auto& [key, other_entry] : later_log.entries_) {
    other_entry.finding.step += start_step;
    other_entry.last_step += start_step;
    const auto [it, is_new] = entries_.try_emplace(key, other_entry);
    if (is_new) continue;
    Entry& entry = it->second;
    const u64 total_count = entry.finding.occurrence_count + other_entry.finding.occurrence_count;
    if (other_entry.thread_distance > entry.thread_distance) entry = other_entry;
    entry.finding.occurrence_count = total_count;
    entry.last_step = other_entry.last_step;
  }
  later_log.entries_.clear();
}

std::vector<Finding> FindingLog::get_sorted_findings() const {
  std::vector<Finding> findings;
  const Key* previous = nullptr;
  for (const auto& [key, entry] : entries_) {
    const bool is_less_severe_duplicate = previous != nullptr && previous->kind == key.kind &&
                                          previous->first_line == key.first_line &&
                                          previous->second_line == key.second_line;
    if (!is_less_severe_duplicate) findings.push_back(entry.finding);
    previous = &key;
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.severity, finding.step);
  });
  return findings;
}

}  // namespace lanewise::sim
