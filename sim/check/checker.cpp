#include "sim/check/checker.hpp"

namespace lanewise::sim {

FindingLog Checker::get_finalized_log() const {
  FindingLog log = log_;
  log.retain_if([&](Finding& finding) { return finalize_finding(finding); });
  return log;
}

}  // namespace lanewise::sim
