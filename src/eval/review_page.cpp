// The page that shows label issues.
#include "eval/html.hpp"
#include "eval/review.hpp"
#include "geometry/overlap.hpp"
#include "image/draw.hpp"
#include "image/sheet.hpp"
#include "platform/output.hpp"

namespace darkling {
namespace {

/// The boxes with some of their surroundings, or else the whole picture.
Image close_up(const LabelIssue& issue, const Image& image) {
  constexpr int kSide = 240;
  constexpr float kSurroundings = 1.8f;
  if (issue.found.box.width == 0) return thumbnail(image, kSide);
  const CentredBox both =
      enclosing(CentredBox::from(issue.found.box), CentredBox::from(issue.label.value_or(issue.found).box));
  const float half = std::max({both.width, both.height, 32.0f}) * kSurroundings / 2;
  const float left = std::floor(std::max(both.x - half, 0.0f));
  const float top = std::floor(std::max(both.y - half, 0.0f));
  const Image part = crop(image, {left, top, 2 * half, 2 * half});
  Image shown = thumbnail(part, kSide);
  const float scale = static_cast<float>(shown.width) / static_cast<float>(part.width);
  const auto outline = [&](const Box& box, Colour colour) {
    draw_box(shown, {(box.left - left) * scale, (box.top - top) * scale, box.width * scale, box.height * scale},
             {colour, 2});
  };
  if (issue.label) outline(issue.label->box, {34, 197, 94});
  outline(issue.found.box, {232, 121, 249});
  return shown;
}

std::string figure_of(const PlacedIssue& placed) {
  const LabelIssue& issue = placed.issue;
  return fmt::format(
      "<figure><img alt=\"\" src=\"{}\"><figcaption>labelled <b class=\"label\">{}</b>, found <b "
      "class=\"found\">{}</b> {:.2f}<br><small>{}</small></figcaption></figure>\n",
      jpeg_data_url(close_up(issue, placed.example->load(3))),
      issue.label ? escape_html(issue.label->label) : "<em>nothing</em>", escape_html(issue.found.label),
      issue.found.score, escape_html(issue.picture));
}

}  // namespace

std::string render_review(const DataPaths& data, std::span<const PlacedIssue> issues) {
  std::string html = fmt::format(
      "{}{}\n<h1>Doubtful labels in {}</h1><p>Here the model disagrees with the labels, and either may be wrong. The "
      "likeliest mistakes come first. <b class=\"label\">Labels</b> are green, and <b class=\"found\">what the model "
      "found</b> is pink.</p>\n",
      output_mark::kReviewPage, page_style(), escape_html(data.name()));
  using enum LabelIssue::Kind;
  for (const auto& [kind, title] : {std::pair(misnamed, "Misnamed"), {missing, "Missing"}, {misplaced, "Misplaced"}}) {
    std::string figures;
    for (const PlacedIssue& placed : issues) figures += placed.issue.kind == kind ? figure_of(placed) : "";
    html += fmt::format("<section id=\"{}\"><h2>{}</h2><div>\n{}</div></section>\n", issue_name(kind), title,
                        figures.empty() ? "None." : figures);
  }
  return html + "</html>\n";
}

}  // namespace darkling
