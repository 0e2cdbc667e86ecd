#include "ui/visualization/model/gallery_model.hpp"

#include <algorithm>

#include "support/file_io.hpp"
#include "support/input_error.hpp"
#include "support/string_utils.hpp"
#include "ui/visualization/model/chapter_title.hpp"

namespace lanewise::ui {
namespace {

namespace fs = std::filesystem;
using namespace sim;

constexpr std::size_t kMaxRecentFiles = 8;
constexpr std::string_view kRecentFilesHeader = "lanewise recent files 1";

std::vector<GalleryEntry> list_scenarios(const Session::Settings& settings,
                                         const fs::path& directory) {
  std::vector<GalleryEntry> entries;
  for (const fs::path& file : find_scenarios(directory)) {
    GalleryEntry& entry = entries.emplace_back(GalleryEntry{file});
    try {
      entry.scenario = settings.load_scenario(file);
    } catch (const InputError& error) {
      entry.error = error.what();
    }
  }
  return entries;
}

/// Rarer event categories rank higher, because they characterize a kernel better.
int get_thumbnail_priority(const Program& program, std::span<const Event> events) {
  constexpr std::array kAscendingPriority = {
      EventCategory::GlobalAccess,  EventCategory::Barrier,  EventCategory::SharedAccess,
      EventCategory::Branch,        EventCategory::Atomic,   EventCategory::Collective,
      EventCategory::AsyncCopy,     EventCategory::Mbarrier, EventCategory::MatrixAccess,
      EventCategory::MatrixMultiply};
  const auto* position = std::ranges::find(kAscendingPriority, classify_events(program, events));
  return position == kAscendingPriority.end()
             ? 0
             : static_cast<int>(position - kAscendingPriority.begin()) + 1;
}

Thumbnail make_thumbnail(const LaunchSetup& setup) {
  constexpr u64 kMaxSteps = 20'000;
  const PreparedLaunch prepared = prepare_launch(setup);
  const Simulation initial_simulation(prepared.launch, prepared.schedule);
  Simulation simulation = initial_simulation;
  std::pair<int, u64> best;
  while (simulation.is_running() && simulation.get_step_count() < kMaxSteps) {
    const int priority = get_thumbnail_priority(*prepared.launch.program, simulation.step());
    if (priority > best.first && simulation.is_running())
      best = {priority, simulation.get_step_count()};
  }
  if (const std::vector<Finding> findings = simulation.get_findings(); !findings.empty())
    best.second = findings.front().step;
  RunNavigator navigator(initial_simulation);
  while (!navigator.has_scanned(best.second)) navigator.advance_scan(true);
  return {std::make_shared<StepSnapshot>(navigator.make_snapshot(best.second))};
}

}  // namespace

GalleryModel::GalleryModel(Session& session) : session_(session) {
  const fs::path& state_directory = session.get_settings().state_directory;
  if (state_directory.empty()) return;
  try {
    const std::string text = read_text(state_directory / "recent");
    const std::vector<std::string_view> lines = split_and_trim(text, '\n');
    for (std::size_t i = 1; lines[0] == kRecentFilesHeader && i < lines.size(); ++i) {
      if (std::error_code ignored_error; fs::exists(lines[i], ignored_error))
        recent_files_.emplace_back(lines[i]);
    }
  } catch (const InputError&) {
    recent_files_.clear();
  }
}

void GalleryModel::add_recent_file(const fs::path& file) {
  const fs::path absolute_path = fs::absolute(file).lexically_normal();
  std::erase(recent_files_, absolute_path);
  recent_files_.insert(recent_files_.begin(), absolute_path);
  recent_files_.resize(std::min(recent_files_.size(), kMaxRecentFiles));
  if (session_.get_settings().state_directory.empty()) return;
  std::string text(kRecentFilesHeader);
  for (const fs::path& recent_file : recent_files_) text += '\n' + recent_file.string();
  try {
    write_atomically(session_.get_settings().state_directory / "recent", text);
  } catch (const InputError& error) {
    session_.show_status_message(error.what(), StatusLevel::Error);
  }
}

void GalleryModel::load_directory(const fs::path& directory) {
  set_entries(list_scenarios(session_.get_settings(), directory));
}

void GalleryModel::load_directory_async(const fs::path& directory) {
  listing_task_.start(
      session_.get_task_runner(), "Looking for scenarios",
      [this, &settings = session_.get_settings(), directory](ProgressToken&) -> Continuation {
        return [this, entries = list_scenarios(settings, directory)]() mutable {
          set_entries(std::move(entries));
        };
      });
}

void GalleryModel::set_entries(std::vector<GalleryEntry> entries) {
  thumbnail_task_.cancel();
  thumbnails_.clear();
  chapters_.clear();
  entries_ = std::move(entries);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i == 0 || entries_[i].file.parent_path() != entries_[i - 1].file.parent_path()) {
      chapters_.push_back({get_chapter_title(entries_[i].file), i});
    }
    ++chapters_.back().entry_count;
  }
}

const Thumbnail* GalleryModel::request_thumbnail(std::size_t entry_index) {
  if (const auto cached = thumbnails_.find(entry_index); cached != thumbnails_.end())
    return &cached->second;
  if (thumbnail_task_.is_pending() || !entries_[entry_index].scenario) return nullptr;
  pending_entry_index_ = entry_index;
  thumbnail_task_.start(session_.get_task_runner(), "",
                        [this, setup = entries_[entry_index].scenario->variants[0].setup](
                            ProgressToken&) -> Continuation {
                          return [this, thumbnail = make_thumbnail(setup)] {
                            thumbnails_[pending_entry_index_] = thumbnail;
                          };
                        });
  return nullptr;
}

void GalleryModel::tick() {
  session_.poll_task(listing_task_);
  // An empty thumbnail prevents a retry. The error is reported when the scenario is opened.
  if (thumbnail_task_.poll()) thumbnails_[pending_entry_index_] = {};
}

}  // namespace lanewise::ui
