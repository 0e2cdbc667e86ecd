#include "ui/desktop/export/handout_builder.hpp"

#include <fmt/format.h>

#include "support/url_encoding.hpp"
#include "ui/visualization/model/chapter_title.hpp"

namespace lanewise::ui {

namespace {

constexpr std::string_view kStylesheet = R"(
body { font: 17px/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em }
nav { columns: 2 } nav a { display: block } nav h3 { margin: .8em 0 0; break-after: avoid }
section { break-before: page; margin-top: 3em } section:first-of-type { break-before: auto }
figure { margin: 1.6em 0; break-inside: avoid } img { width: 100%; border-radius: 8px }
pre, .ask, .answer { background: #f1f3f6; padding: .6em 1em; border-radius: 8px; overflow-x: auto }
pre { font-size: 14px } .question { font-size: 1.2em } small { color: #556 }
td, th { text-align: left; vertical-align: top; padding: .3em 1em .3em 0; border-top: 1px solid #ccd }
)";

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char character : text) {
    const bool is_markup = std::string_view("&<>\"'").contains(character);
    html += is_markup ? fmt::format("&#{};", int{character}) : std::string(1, character);
  }
  return html;
}

std::string format_listing(const SourceListing& listing) {
  std::string html = "<pre>";
  for (const SourceListing::Line& line : listing.lines) {
    html += fmt::format("{:3}  {}\n", line.number, escape_html(line.text));
  }
  return html + "</pre>\n";
}

std::string format_variant_table(const SlideDeck& deck) {
  std::string html = "<table>\n<tr><th>Variant<th>What it shows<th>On hardware\n";
  for (std::size_t index = 0; index < deck.runs.size(); ++index) {
    const sim::Variant& variant = deck.scenario.variants[index];
    std::string hardware_text = deck.runs[index].hardware_badge.text + ".";
    if (!variant.hardware_criteria.property_description.empty())
      hardware_text += " Checked: " + variant.hardware_criteria.property_description;
    for (const std::string& evidence : deck.runs[index].hardware_comparison.describe_measurements())
      hardware_text += " " + evidence;
    html += fmt::format("<tr><td>{}<td>{}<td>{}\n", escape_html(variant.name),
                        escape_html(variant.description), escape_html(hardware_text));
  }
  return html + "</table>\n";
}

}  // namespace

void HandoutBuilder::add_lesson(const SlideDeck& deck,
                                const std::vector<std::string>& image_paths) {
  const sim::Scenario& scenario = deck.scenario;
  titles_.push_back(escape_html(scenario.title));
  if (const std::string chapter = escape_html(get_chapter_title(scenario.file));
      chapter != current_chapter_) {
    current_chapter_ = chapter;
    table_of_contents_ += fmt::format("<h3>{}</h3>\n", chapter);
  }
  table_of_contents_ +=
      fmt::format("<a href=\"#lesson{}\">{}</a>\n", titles_.size(), titles_.back());
  body_ += fmt::format(
      "<section id=\"lesson{}\">\n<small>{}</small>\n<h2>{}</h2>\n<p class=\"question\">{}</p>\n",
      titles_.size(), current_chapter_, titles_.back(), escape_html(scenario.question));

  std::string previous_listing;
  for (std::size_t index = 0; index < deck.slides.size(); ++index) {
    const Slide& slide = deck.slides[index];
    if (image_paths[index].empty()) continue;
    const sim::Beat& beat = slide.get_beat();
    const VariantRun& run = deck.runs[beat.variant_index];
    if (const std::string listing = format_listing(run.listing); listing != previous_listing)
      body_ += previous_listing = listing;
    if (!beat.question.empty()) {
      body_ += fmt::format("<p class=\"ask\"><b>Predict:</b> {}</p>\n", escape_html(beat.question));
    }
    if (beat.selector.event == sim::SelectorEvent::Launch) {
      body_ += fmt::format("<p>{}</p>\n", escape_html(slide.caption));
      continue;
    }
    const std::string variant_label =
        scenario.variants[beat.variant_index].name +
        (run.distinguishing_settings.empty() ? "" : ": " + run.distinguishing_settings);
    body_ += fmt::format(
        "<figure><img src=\"{0}\" alt=\"{1}\" loading=\"lazy\">\n"
        "<figcaption>{1} <small>{2}</small></figcaption></figure>\n",
        to_url(image_paths[index]), escape_html(slide.caption),
        beat.compared_metrics.empty() ? escape_html(variant_label) : "");
  }
  if (!scenario.answer.empty()) {
    body_ += fmt::format("<p class=\"answer\">{}</p>\n", escape_html(scenario.answer));
  }
  body_ += format_variant_table(deck) + "</section>\n";
}

std::string HandoutBuilder::to_html() const {
  const bool is_course = titles_.size() != 1;
  const std::string title = is_course ? "CUDA, lane by lane" : titles_.front();
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{}</title>\n"
      "<style>{}</style>\n{}{}</html>\n",
      title, kStylesheet,
      is_course ? fmt::format("<h1>{}</h1>\n<nav>\n{}</nav>\n", title, table_of_contents_) : "",
      body_);
}

}  // namespace lanewise::ui
