// A table with a row for each box, as TensorFlow's scripts, Roboflow, makesense.ai and keras-retinanet write it.
#include "data/importers/lists.hpp"
#include "data/importers/manifests.hpp"

namespace darkling {
namespace {

using CsvRow = std::vector<std::string>;

/// Takes one row from the front of the text. A field in quotes may hold separators, line ends and doubled quotes.
CsvRow take_row(std::string_view& text, char separator) {
  CsvRow row(1);
  bool is_quoted = false;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (letter == '"' && is_quoted && text.starts_with('"')) {
      row.back() += letter;
      text.remove_prefix(1);
    } else if (letter == '"' && (is_quoted || trim(row.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (letter != separator && letter != '\n' && letter != '\r')) {
      row.back() += letter;
    } else if (letter == separator) {
      row.emplace_back();
    } else {
      break;
    }
  }
  for (std::string& field : row) field = std::string(trim(field));
  return row;
}

enum Column {
  kPicture,
  kClass,
  kLeft,
  kTop,
  kRight,
  kBottom,
  kCentreX,
  kCentreY,
  kBoxWidth,
  kBoxHeight,
  kPictureWidth,
  kPictureHeight,
  kWidth,
  kHeight,
  kSubset,
  kAngle,
  kColumnCount
};

/// For each column its headings, the likeliest first, in lower case and with nothing but letters and digits.
constexpr std::array<std::string_view, kColumnCount> kHeadings = {
    "filename imagename imagepath filepath image file path imagefile imgname imgpath img picture imageid frame",
    "classname labelname class label categoryname category name classid labelid categoryid",
    "xmin x1 left xtl minx bboxx bboxleft x",
    "ymin y1 top ytl miny bboxy bboxtop y",
    "xmax x2 right xbr maxx",
    "ymax y2 bottom ybr maxy",
    "xcenter xcentre centerx centrex cx xc",
    "ycenter ycentre centery centrey cy yc",
    "bboxwidth boxwidth bboxw",
    "bboxheight boxheight bboxh",
    "imagewidth imgwidth imgw",
    "imageheight imgheight imgh",
    "width w",
    "height h",
    "split subset set",
    "angle rotation x3"};

/// Which column holds what.
struct CsvLayout {
  char separator = ',';
  std::array<std::optional<std::size_t>, kColumnCount> places = {};
  std::size_t start = 0;  // Of the first row of boxes, in the text.
  CsvRow headings = {};

  bool has(Column a, Column b) const { return places[a] && places[b]; }
  bool has_corners() const { return has(kLeft, kTop) && has(kRight, kBottom); }
  bool is_whole() const {
    return places[kPicture] &&
           (has_corners() || ((has(kLeft, kTop) || has(kCentreX, kCentreY)) && has(kBoxWidth, kBoxHeight)));
  }

  bool has_unknown_column() const {
    for (std::size_t i = 0; i < headings.size(); ++i) {
      if (!headings[i].empty() && std::ranges::count(places, std::optional(i)) == 0) return true;
    }
    return false;
  }

  void read_headings(CsvRow row) {
    headings = row;
    for (std::string& word : row) {
      word = lower_case(word.substr(0, word.find_first_of("([")));  // Which start a unit.
      std::erase_if(word, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); });
    }
    for (int column = 0; column < kColumnCount; ++column) {
      for (const std::string_view heading : split_words(kHeadings[column], " ")) {
        const auto found = std::ranges::find(row, heading);
        if (!places[column] && found != row.end()) places[column] = found - row.begin();
      }
    }
    // Beside two corners, a plain width is that of the picture.
    const Column width = has_corners() || has(kBoxWidth, kBoxHeight) ? kPictureWidth : kBoxWidth;
    if (!places[width]) std::tie(places[width], places[width + 1]) = std::pair(places[kWidth], places[kHeight]);
  }

  /// keras-retinanet's rows have no heading: the picture, two corners and the class.
  bool read_bare(const CsvRow& row) {
    constexpr std::array kOrder = {kPicture, kLeft, kTop, kRight, kBottom, kClass};
    const auto is_number = [](const std::string& field) { return field.empty() || parse_real(field).has_value(); };
    if (row.size() != kOrder.size() || !has_picture_extension(row[0]) ||
        !std::all_of(row.begin() + 1, row.end() - 1, is_number) || parse_real(row.back()))
      return false;
    for (std::size_t i = 0; i < kOrder.size(); ++i) places[kOrder[i]] = i;
    return true;
  }
};

/// The headings may come after a title.
std::optional<CsvLayout> find_csv_layout(std::string_view text) {
  constexpr int kMostTitleRows = 20;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::string_view rest = text;
    for (int i = 0; i < kMostTitleRows && !rest.empty(); ++i) {
      CsvLayout layout = {.separator = separator, .start = text.size() - rest.size()};
      const CsvRow row = take_row(rest, separator);
      if (layout.read_bare(row)) return layout;
      if (std::ranges::any_of(row, [](const std::string& field) { return has_picture_extension(field); }) &&
          row.size() > kBoxFields)
        break;
      layout.read_headings(row);
      layout.start = text.size() - rest.size();
      if (layout.is_whole()) return layout;
    }
  }
  return std::nullopt;
}

class CsvTable {
 public:
  CsvTable(const fs::path& file, CsvLayout layout, Findings& findings)
      : file_(file), layout_(std::move(layout)), findings_(findings) {}

  Manifest read(std::string_view text) && {
    line_ = 1 + std::ranges::count(text.substr(0, layout_.start), '\n');
    if (const auto angle = layout_.places[kAngle])
      fail("{}: has the column {}, but only upright boxes are read from a table", file_, layout_.headings[*angle]);

    if (!layout_.places[kClass] && layout_.has_unknown_column())
      fail("{}: has the columns {}; call the one with the classes \"class\"", file_, join(layout_.headings, ", "));
    for (std::string_view rest = text.substr(layout_.start); !rest.empty();) {
      const std::string_view before = rest;
      row_ = take_row(rest, layout_.separator);
      if (row_ != layout_.headings && std::ranges::count(row_, "") < std::ssize(row_)) add_row();
      line_ += std::ranges::count(before.substr(0, before.size() - rest.size()), '\n');
    }
    for (Manifest::Entry& entry : manifest_.entries) {
      if (are_fractions_) entry.unit = Size{1, 1};
    }
    return std::move(manifest_);
  }

 private:
  std::string place() const { return fmt::format("{}:{}", file_, line_); }

  std::string field(Column column) const {
    const auto place = layout_.places[column];
    return place && *place < row_.size() ? row_[*place] : "";
  }

  float number(Column column) const {
    std::string written = field(column);
    std::ranges::replace(written, ',', '.');
    const auto value = parse_real(written);
    if (!value || std::abs(*value) > kFarthestPixel)
      fail("{}: found {} in column {}; expected a number", place(), excerpt(field(column)),
           *layout_.places[column] + 1);
    return static_cast<float>(*value);
  }

  CentredBox read_box() const {
    if (layout_.has_corners())
      return CentredBox::from_edges(number(kLeft), number(kTop), number(kRight), number(kBottom));
    if (layout_.has(kCentreX, kCentreY))
      return {number(kCentreX), number(kCentreY), number(kBoxWidth), number(kBoxHeight)};
    return CentredBox::from({number(kLeft), number(kTop), number(kBoxWidth), number(kBoxHeight)});
  }

  void add_row() {
    if (field(kPicture).empty()) return findings_.fault("{}: names no picture", place());
    const auto [index, is_new] = by_picture_.emplace(field(kPicture), by_picture_.size());
    if (is_new)
      manifest_.entries.push_back(
          {.picture = index->first, .subset = subset_named(field(kSubset)).value_or(Subset::train)});
    Manifest::Entry& entry = manifest_.entries[index->second];
    // A row without a box says that the picture shows nothing.
    if ((field(kLeft) + field(kTop) + field(kCentreX) + field(kCentreY) + field(kRight) + field(kBoxWidth)).empty())
      return;
    entry.attempt(findings_, [&] {
      if (!layout_.headings.empty() && row_.size() > layout_.headings.size() && !row_.back().empty())
        fail("{}: has {} fields, but there are {} headings", place(), row_.size(), layout_.headings.size());
      if (layout_.places[kClass] && field(kClass).empty()) fail("{}: has a box without a class", place());
      if (!field(kPictureWidth).empty() && !field(kPictureHeight).empty()) {
        entry.width = number(kPictureWidth);
        entry.height = number(kPictureHeight);
      }
      const CentredBox box = read_box();
      constexpr float kLargestFraction = 1.5f;
      are_fractions_ = are_fractions_ && std::max(box.right(), box.bottom()) <= kLargestFraction;
      entry.shapes.add(layout_.places[kClass] ? field(kClass) : kOnlyClass, box_shape(box), place());
    });
  }

  const fs::path& file_;
  CsvLayout layout_;
  Findings& findings_;
  Manifest manifest_;
  std::unordered_map<std::string, std::size_t> by_picture_;
  bool are_fractions_ = true;
  CsvRow row_;
  Index line_ = 0;
};

Manifest parse_csv(const fs::path& file, Findings& findings) {
  const std::string text = read_text(file);
  auto layout = find_csv_layout(text);
  if (!layout) fail("{}: has no headings such as filename, class, xmin, ymin, xmax and ymax", file);
  return CsvTable(file, std::move(*layout), findings).read(text);
}

bool looks_like_csv(const fs::path& /*file*/, std::string_view ends) {
  // Without a byte order mark.
  while (!ends.empty() && (ends.front() & 0x80) != 0) ends.remove_prefix(1);
  // It may be cut inside a character, and Windows takes no such text for a path.
  return find_csv_layout(as_valid_utf8(ends)).has_value();
}

}  // namespace

const ManifestFormat kCsvManifest = {".csv", looks_like_csv, read_parsed<parse_csv>};

}  // namespace darkling
