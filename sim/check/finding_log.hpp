#pragma once

#include <compare>
#include <functional>
#include <map>
#include <vector>

#include "sim/check/finding.hpp"
#include "sim/machine/machine.hpp"
#include "sim/machine/memory/access_conflict.hpp"

namespace lanewise::sim {

/// A source file and line, without the column.
struct SourceLine {
  u32 file = 0;
  u32 line = 0;

  SourceLine(const Program& program, Pc site) {
    const ptx::Location location = program.get_location(site);
    file = location.file;
    line = location.line;
  }
  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

/// Collects findings, deduplicated by kind, severity and pair of source lines.
class FindingLog {
 public:
  /// Counts an occurrence, at most once per step. Returns the finding for the caller to fill in if
  /// this is the first occurrence or has the greatest `thread_distance` so far; otherwise returns
  /// null.
  Finding* record_occurrence(const Machine& machine, FindingKind kind, Severity severity, Pc site,
                             Pc other_site,
                             ThreadDistance thread_distance = ThreadDistance::SameWarp);
  Finding* record_occurrence(const Machine& machine, FindingKind kind, Severity severity, Pc site) {
    return record_occurrence(machine, kind, severity, site, site);
  }

  /// Whether a note at `site` needs no description, because it is already logged or is in library
  /// code.
  bool has_note(const Program& program, FindingKind kind, Pc site) const;
  /// Adds `count` occurrences to a note that is in this log, or in the log that this one will be
  /// appended to.
  void add_note_occurrences(const Program& program, FindingKind kind, Pc site, u64 count);

  /// The kind of the fault that ended the run, if one did.
  std::optional<FindingKind> get_fatal_kind() const { return fatal_kind_; }
  void set_fatal_kind(FindingKind kind) { fatal_kind_ = kind; }

  /// Removes the findings for which `predicate`, which may modify them, returns false.
  void retain_if(const std::function<bool(Finding&)>& predicate);
  /// Adds the entries of a log of the same steps, such as another checker's. If both logs have a
  /// finding, the earlier one is kept.
  void merge(const FindingLog& other);
  /// Moves the entries of `later_log` into this log, adding `start_step` to their step numbers.
  void append(FindingLog& later_log, u64 start_step);
  /// Errors, then warnings, then notes, each in order of detection. Of findings that differ only in
  /// severity, only the most severe is returned.
  std::vector<Finding> get_sorted_findings() const;

 private:
  struct Key {
    FindingKind kind;
    SourceLine first_line;
    SourceLine second_line;
    Severity severity;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct Entry {
    Finding finding;
    u64 last_step = 0;
    ThreadDistance thread_distance = ThreadDistance::SameWarp;
  };

  std::map<Key, Entry> entries_;
  std::optional<FindingKind> fatal_kind_;
};

}  // namespace lanewise::sim
