// A mask for each picture, whose pixels are class numbers, grey levels or colours. Each piece of a class is an object.
#include <numeric>
#include "data/importers/class_names.hpp"
#include "data/importers/mask_files.hpp"
#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "image/index_image.hpp"

namespace darkling {
namespace {

/// What a pixel holds. Colours that are not grey have kColourBit.
using Paint = std::uint32_t;
constexpr Paint kColourBit = 1 << 24;
constexpr Paint kFullPaint = 255;         // Of a binary mask. Among class numbers, it marks what was not labelled.
constexpr Paint kLeastGreyLevel = 32;     // Masks without any lower value are painted to be looked at.
constexpr std::size_t kMostPaints = 255;  // In one mask.

Paint paint_of_colour(std::uint32_t colour) {
  constexpr std::uint32_t kGrey = 0x010101;
  return colour % kGrey == 0 ? colour / kGrey : colour | kColourBit;
}

std::string paint_name(Paint paint) {
  return paint < kColourBit ? std::to_string(paint) : fmt::format("#{:06x}", paint - kColourBit);
}

bool is_background_name(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"background", "_background_", "__background__", "bg", "void", "unlabeled", "unlabelled", "__ignore__"});
  return std::ranges::count(kNames, lower_case(name)) > 0;
}

/// The names of a set's paints, from a file with a name and either a number or red, green and blue on each line.
struct Legend {
  std::vector<std::pair<Paint, std::string>> entries;
  bool has_colours = false;
  fs::path file = {};

  explicit Legend(const fs::path& mask) {
    constexpr int kLevels = 3;
    fs::path folder = mask;
    for (int level = 0; level < kLevels && folder.has_parent_path() && file.empty(); ++level) {
      folder = folder.parent_path();
      for (const char* name : {"labelmap.txt", "class_dict.csv", "label_colors.txt", "_classes.csv"}) {
        if (is_file(folder / name)) file = folder / name;
      }
    }
    const std::string text = file.empty() ? "" : read_text(file);
    for (const Line& line : split_lines(text)) {
      if (!line.text.starts_with('#'))
        add(split_words(line.text, line.text.find_first_of(":,;") != std::string::npos ? ":,;" : " \t"));
    }
  }

 private:
  void add(std::span<const std::string_view> fields) {
    std::vector<std::string> words;
    std::vector<Paint> numbers;
    for (const std::string_view field : fields) {
      const auto number = parse_integer(trim(field));
      number ? numbers.push_back(static_cast<std::uint16_t>(*number))
             : words.push_back(tidy_name(unquote(trim(field))));
    }
    if (words.empty() || numbers.empty()) return;  // A heading.
    const bool is_colour = numbers.size() >= 3;
    has_colours = has_colours || is_colour;
    const auto channel = [&](std::size_t from_end) { return numbers[numbers.size() - from_end] & kFullPaint; };
    entries.emplace_back(is_colour ? paint_of_colour(channel(3) << 16 | channel(2) << 8 | channel(1)) : numbers[0],
                         join(words, " "));
  }
};

/// Makes a mask black and white if it is so but for soft edges or the noise of a JPEG.
bool binarise(IndexImage& image) {
  constexpr std::size_t kMostFlatLevels = 16;
  constexpr double kLeastPureShare = 0.8;
  if (image.is_colour || !image.palette.empty() || std::ranges::max(image.values) > kFullPaint) return false;
  std::array<Index, kFullPaint + 1> counts = {};
  for (const Paint value : image.values) ++counts[value];
  const auto dark = std::accumulate(counts.begin(), counts.begin() + kLeastGreyLevel, Index{0});
  const auto light = std::accumulate(counts.end() - kLeastGreyLevel, counts.end(), Index{0});
  const std::size_t levels = counts.size() - std::ranges::count(counts, 0);
  const bool is_pure = static_cast<double>(dark + light) >= kLeastPureShare * static_cast<double>(image.values.size());
  // Many class numbers are dark too, but then more than a few pixels are neither 0 nor light.
  const bool is_soft = levels > kMostFlatLevels && dark - counts[0] < counts[0] + light;
  const bool is_blank = counts[0] == std::ssize(image.values);
  if (!is_blank && !(is_pure && light > 0 && (is_soft || (!image.is_exact && levels <= 2)))) return false;
  for (Paint& value : image.values) value = value > kFullPaint / 2 ? kFullPaint : 0;
  return true;
}

/// The pixels of each paint.
std::map<Paint, Mask> read_paints(const fs::path& file, bool by_colour) {
  IndexImage image = load_index_image(file);
  if (!binarise(image) && !image.is_exact)
    fail("{}: is neither black and white nor a PNG, so its classes cannot be read exactly; save it as a PNG", file);
  const auto paint_of = [&](std::uint32_t value) {
    if (by_colour && value < image.palette.size()) return paint_of_colour(image.palette[value]);
    return image.is_colour ? paint_of_colour(value) : value;
  };
  const Size size = image.size;
  std::map<Paint, Mask> paints;
  for (int x = 0; x < size.width; ++x) {
    const auto value_at = [&](int y) { return image.values[Index{y} * size.width + x]; };
    for (int top = 0, bottom = 0; top < size.height; top = bottom) {
      const Paint paint = paint_of(value_at(top));
      while (bottom < size.height && paint_of(value_at(bottom)) == paint) ++bottom;
      paints.try_emplace(paint, Mask{size, {}}).first->second.runs.push_back({x, top, bottom});
    }
    if (paints.size() > kMostPaints)
      fail("{}: has over {} values; a mask has one flat value for each class", file, kMostPaints);
  }
  return paints;
}

/// Reads the masks of a set, and then works out from all of them which paint is which class.
class MaskSet {
 public:
  explicit MaskSet(const fs::path& first) : legend_(first) {}

  /// Until classify(), an instance's class is its paint.
  void read(const LabelFile& file) {
    std::map<Paint, Mask> paints = read_paints(file.path, legend_.has_colours);
    file.example->labelled_size = paints.begin()->second.picture;
    has_ground_ = paints.erase(0) > 0 || has_ground_;
    std::vector<Instance>& labels = file.example->instances;
    for (const auto& [paint, mask] : paints) {
      first_files_.emplace(paint, file.path);
      for (const Mask& piece : pieces_of(mask)) {
        if (labels.size() == kMostLabels) fail("{}: is over the limit of 100,000 objects in one file", file.path);
        Instance& label = labels.emplace_back(Instance{.class_id = static_cast<int>(paint), .outline = trace(piece)});
        label.box = bounds_of(label.outline);
      }
    }
    mixes_full_paint_ = mixes_full_paint_ || (paints.size() > 1 && paints.contains(kFullPaint));
    paints.erase(kFullPaint);
    if (paints.empty()) return;
    counts_up_ = counts_up_ && paints.rbegin()->first == paints.size();
    paint_counts_.insert(paints.size());
  }

  /// The class of each paint. The others are background.
  std::map<Paint, int> classify(Dataset& dataset) {
    if (!legend_.entries.empty()) return by_legend(dataset);
    if (first_files_.empty()) return {};
    const std::string& example = first_files_.begin()->second;
    std::vector<std::string>& names = dataset.names;
    const bool names_ground = std::erase_if(names, is_background_name) > 0;
    if (!has_ground_)
      fail("{}: no mask has any 0 or black, so the background is unknown; name each value in a labelmap.txt", example);
    if (is_binary() && names.size() < 2) {
      if (names.empty()) names = {kOnlyClass};
      return all_as([](Paint /*paint*/) { return 0; });
    }
    if (first_files_.begin()->first >= kLeastGreyLevel) return by_appearance(dataset);
    first_files_.erase(kFullPaint);
    if (names.size() == 1) return all_as([](Paint /*paint*/) { return 0; });
    const auto& [highest, file] = *first_files_.rbegin();
    if (highest >= kColourBit) return by_appearance(dataset);
    constexpr std::size_t kLeastObjects = 4;
    if (names.empty() && counts_up_ && paint_counts_.size() > 2 && highest >= kLeastObjects)
      fail(
          "{}: its values could number classes or objects; list the classes in a classes.txt, which for objects has "
          "one "
          "name",
          file);
    if (!names.empty() && (highest > names.size() || (highest < names.size() && !names_ground)))
      fail("{}: has values up to {}, but {} has {} classes; list background first, and then those of 1, 2 and so on",
           file, highest, dataset.names_origin, names.size());
    return all_as([](Paint paint) { return static_cast<int>(paint) - 1; });
  }

  /// Whether, in a set of one class, the paints tell its objects apart.
  bool numbers_objects(const Dataset& dataset) const {
    return legend_.entries.empty() && dataset.names.size() == 1 && first_files_.size() > 1 && !is_binary();
  }

 private:
  bool is_binary() const {
    const std::size_t plain = first_files_.count(1) + first_files_.count(kFullPaint);
    return first_files_.size() == 1 ? plain == 1 || first_files_.begin()->first >= kLeastGreyLevel
                                    : first_files_.size() == plain && !mixes_full_paint_;
  }

  std::map<Paint, int> all_as(const auto& class_of) const {
    std::map<Paint, int> classes;
    for (const auto& [paint, file] : first_files_) classes[paint] = class_of(paint);
    return classes;
  }

  std::map<Paint, int> by_appearance(Dataset& dataset) const {
    std::vector<std::string>& names = dataset.names;
    if (names.size() == 1) return all_as([](Paint /*paint*/) { return 0; });
    if (!names.empty())
      fail("{}: does not say which colour of the masks is which class; give a labelmap.txt with lines of name:R,G,B",
           dataset.names_origin);
    if (first_files_.size() > kMostPaints)
      fail("{}: the masks have {} colours; expected one flat colour for each class", dataset.source,
           first_files_.size());
    return all_as([&](Paint paint) {
      names.push_back(paint_name(paint));
      return static_cast<int>(names.size()) - 1;
    });
  }

  std::map<Paint, int> by_legend(Dataset& dataset) const {
    constexpr Paint kVocBorder = kColourBit | 0xe0e0c0;
    dataset.names.clear();
    dataset.names_origin = path_text(legend_.file);
    std::map<Paint, int> classes;
    std::set<Paint> known = {0, kVocBorder};
    if (!legend_.has_colours) known.insert(kFullPaint);
    for (const auto& [paint, name] : legend_.entries) {
      known.insert(paint);
      if (is_background_name(name)) continue;
      classes[paint] = static_cast<int>(dataset.names.size());
      dataset.names.push_back(name);
    }
    for (const auto& [paint, file] : first_files_) {
      if (!known.contains(paint))
        fail("{}: has the value {}, which {} does not name", file, paint_name(paint), legend_.file);
    }
    return classes;
  }

  Legend legend_;
  std::map<Paint, std::string> first_files_;
  bool has_ground_ = false;
  bool mixes_full_paint_ = false;
  bool counts_up_ = true;  // Each mask has 1, 2 and so on, without a gap.
  std::set<std::size_t> paint_counts_;
};

/// Makes one object of the pieces of each paint, which follow each other.
void join_pieces(std::vector<Instance>& labels) {
  std::vector<Instance> whole;
  for (Instance& piece : labels) {
    if (whole.empty() || whole.back().class_id != piece.class_id) whole.push_back({.class_id = piece.class_id});
    std::ranges::move(piece.outline, std::back_inserter(whole.back().outline));
  }
  for (Instance& label : whole) label.box = bounds_of(label.outline);
  labels = std::move(whole);
}

void read_masks(std::span<const LabelFile> files, Dataset& dataset, const DataHints& /*hints*/, Findings& findings) {
  MaskSet set(files.front().path);
  for (const LabelFile& file : files) {
    Findings unwanted;
    attempt_for(*file.example, file.is_wanted ? findings : unwanted, [&] { set.read(file); });
  }
  const std::map<Paint, int> classes = set.classify(dataset);
  if (dataset.names_origin.empty() && !dataset.names.empty()) dataset.names_origin = path_text(dataset.source);
  for (const LabelFile& file : files) {
    std::vector<Instance>& labels = file.example->instances;
    std::erase_if(labels, [&](const Instance& label) { return !classes.contains(label.class_id); });
    if (set.numbers_objects(dataset)) join_pieces(labels);
    for (Instance& label : labels) label.class_id = classes.at(label.class_id);
  }
}

}  // namespace

bool looks_like_mask(const fs::path& file, bool needs_ground) {
  std::map<Paint, Mask> paints;
  Findings ignored;
  if (!ignored.attempt([&] { paints = read_paints(file, false); })) return false;
  // A grey photo has no more values than a mask may, but its runs are short.
  constexpr Index kLeastMeanRun = 3;
  Index runs = 0;
  for (const auto& [paint, mask] : paints) runs += std::ssize(mask.runs);
  const Size size = paints.begin()->second.picture;
  return kLeastMeanRun * runs <= Index{size.width} * size.height && (!needs_ground || paints.contains(0));
}

const LabelImporter kMaskLabels = {".png", [](std::string_view /*start*/) { return false; }, read_masks};

}  // namespace darkling
