#include "support/content_hash.hpp"

#include <doctest/doctest.h>

namespace lanewise {
namespace {

TEST_CASE("hash_content computes XXH3-128") {
  CHECK(hash_content("") == "99aa06d3014798d86001c324468d497f");
}

}  // namespace
}  // namespace lanewise
