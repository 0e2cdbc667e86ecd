#include "support/temporary_files.hpp"

#include <cstdlib>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "support/file_error.hpp"
#include "support/temp_file_registry.hpp"

namespace lanewise {

namespace fs = std::filesystem;

TemporaryDirectory::TemporaryDirectory() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) throw_file_error("$TMPDIR", "write", error.message());
  std::string pattern = (fs::absolute(parent) / "lanewise-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error(pattern, "create");
  path_ = pattern;
  temp_file_registry::register_temp_path(path_);
}

TemporaryDirectory::~TemporaryDirectory() { temp_file_registry::remove_temp_path(path_); }

StagingFile::StagingFile(fs::path target) : target_(std::move(target)) {
  std::error_code error;
  resolved_target_ = fs::absolute(target_, error);
  if (!error) resolved_target_ = fs::weakly_canonical(resolved_target_, error);
  if (!error) fs::create_directories(resolved_target_.parent_path(), error);
  if (error) throw_file_error(target_, "write", error.message());
  path_ = resolved_target_.parent_path() /
          fmt::format(".lanewise-{}-{:x}", getpid(), std::random_device()());
  temp_file_registry::register_temp_path(path_);
}

StagingFile::~StagingFile() { temp_file_registry::remove_temp_path(path_); }

void StagingFile::commit() const {
  std::error_code error;
  fs::rename(path_, resolved_target_, error);
  if (error) throw_file_error(target_, "write", error.message());
}

}  // namespace lanewise
