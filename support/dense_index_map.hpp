#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "support/integer_types.hpp"

namespace lanewise {

/// Maps keys to consecutive indices in insertion order. It is an open-addressing hash table with no
/// erase and no allocation per key, which would be too slow for a simulated store.
class DenseIndexMap {
 public:
  static constexpr u32 kNotFound = ~0U;

  u32 size() const { return count_; }
  u32 find(u64 key) const { return buckets_[find_bucket(key)].index; }

  u32 find_or_insert(u64 key) {
    if (2 * count_ >= buckets_.size()) grow();
    Bucket& bucket = buckets_[find_bucket(key)];
    if (bucket.index == kNotFound) bucket = {key, count_++};
    return bucket.index;
  }

  void clear() {
    if (count_ != 0) std::ranges::fill(buckets_, Bucket{});
    count_ = 0;
  }

 private:
  struct Bucket {
    u64 key = 0;
    u32 index = kNotFound;
  };

  std::size_t find_bucket(u64 key) const {
    const std::size_t mask = buckets_.size() - 1;
    std::size_t bucket_index = key * 0x9E37'79B9'7F4A'7C15U >> 32U & mask;
    while (buckets_[bucket_index].index != kNotFound && buckets_[bucket_index].key != key)
      bucket_index = (bucket_index + 1) & mask;
    return bucket_index;
  }

  void grow() {
    std::vector<Bucket> old_buckets(2 * buckets_.size());
    old_buckets.swap(buckets_);
    for (const Bucket& bucket : old_buckets) {
      if (bucket.index != kNotFound) buckets_[find_bucket(bucket.key)] = bucket;
    }
  }

  std::vector<Bucket> buckets_ = std::vector<Bucket>(64);
  u32 count_ = 0;
};

}  // namespace lanewise
