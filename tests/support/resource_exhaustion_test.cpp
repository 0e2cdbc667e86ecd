#include "support/resource_exhaustion.hpp"

#include <system_error>

#include <doctest/doctest.h>

#include "support/input_error.hpp"

namespace lanewise {
namespace {

TEST_CASE("memory or thread exhaustion has a readable error message") {
  CHECK(get_error_message(std::bad_alloc()) == "out of memory");
  CHECK(get_error_message(std::system_error(EAGAIN, std::generic_category()))
            .contains("cannot start a thread"));
  CHECK(get_error_message(InputError("bad")) == "bad");
}

}  // namespace
}  // namespace lanewise
