#include "sim/check/race/race_rules.hpp"

#include <vector>

#include <doctest/doctest.h>

namespace lanewise::sim {
namespace {

// Records of two blocks with every kind, size and strength. All access word 0.
std::vector<AccessRecord> make_overlapping_records() {
  std::vector<AccessRecord> records;
  for (const u32 block : {0, 1}) {
    for (const AccessKind kind : {AccessKind::Read, AccessKind::Write, AccessKind::Atomic}) {
      for (const u8 size : {2, 4}) {
        AccessRecord record{
            .block = {block}, .time = 1, .word_mask = 1, .size = size, .kind = kind};
        records.push_back(record);
        record.element_size = size;
        record.is_strong = true;
        records.push_back(record);
        record.has_full_scope = true;
        records.push_back(record);
        record.is_volatile_exchange = true;
        records.push_back(record);
      }
    }
  }
  return records;
}

TEST_CASE("accesses are morally strong only if both are strong, of one size and in scope") {
  constexpr Atomicity kDevice{true, 4, Scope::Device};
  constexpr Atomicity kCluster{true, 4, Scope::Cluster};
  CHECK(are_morally_strong(kDevice, kDevice, Scope::Device));
  CHECK(are_morally_strong(kDevice, kCluster, Scope::Cluster));
  CHECK_FALSE(are_morally_strong(kDevice, kCluster, Scope::Device));
  CHECK_FALSE(are_morally_strong(kDevice, {true, 8, Scope::Device}, Scope::Block));
  CHECK_FALSE(are_morally_strong(kDevice, {false, 4, Scope::Device}, Scope::Block));
}

TEST_CASE("no summary skips a pair of records that the rules would report") {
  const std::vector<AccessRecord> records = make_overlapping_records();
  for (const AccessRecord& a : records) {
    for (const AccessRecord& b : records) {
      const bool is_conflict = are_conflicting(a.kind, b.kind);
      CHECK(needs_comparison(a, b, {}) == is_conflict);
      CHECK((get_conflict_mask(b.kind, a.is_write() ? 0 : 1, a.is_write() ? 1 : 0) != 0) ==
            is_conflict);
      if (!is_conflict || (are_morally_strong(a, b) && !is_volatile_exchange_pair(a, b))) continue;

      AccessClasses classes(a);
      classes.add(b);
      CHECK(classes.can_race());
      const AtomicClass atomic_class = get_atomic_class(a);
      CHECK((atomic_class == kNoAtomicClass || atomic_class != get_atomic_class(b) ||
             ((atomic_class & kBlockScopeBit) != 0 && a.block != b.block)));
    }
  }
}

}  // namespace
}  // namespace lanewise::sim
