#include "data/importers/mask_files.hpp"
#include <unordered_set>
#include "data/importers/split.hpp"

namespace darkling {
namespace {

enum class Role { none, picture, mask, other };

Role role_of_word(std::string_view word) {
  static constexpr auto kPictures = std::to_array<std::string_view>(
      {"image", "img", "jpegimage", "pngimage", "photo", "picture", "pic", "input", "original", "raw", "rgb", "frame"});
  static constexpr auto kMasks = std::to_array<std::string_view>(
      {"mask", "label", "annotation", "annot", "ann", "gt", "groundtruth", "truth", "seg", "segmentation", "segmap",
       "segmentationclass", "segmentationobject", "target", "trimap", "matte", "alpha"});
  static constexpr auto kOthers = std::to_array<std::string_view>(
      {"dir", "ground", "depth", "output", "prediction", "overlay", "thumbnail", "preview", "visualization"});
  if (word.ends_with("masks")) return Role::mask;
  const std::string_view singular = word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0));
  const auto is_among = [&](const auto& words) {
    return std::ranges::count(words, word) + std::ranges::count(words, singular) > 0;
  };
  return is_among(kPictures) ? Role::picture
         : is_among(kMasks)  ? Role::mask
         : is_among(kOthers) ? Role::other
                             : Role::none;
}

/// A path with and without the words that give its role.
struct RoledPath {
  explicit RoledPath(std::string_view path) {
    const std::string lower = lower_case(path);
    for (const std::string_view word : split_words(lower, "/_-. ")) {
      const Role own = role_of_word(word);
      if (own == Role::none) rest.append(word).push_back('/');
      if (own != Role::none && role != Role::mask && (own != Role::other || role == Role::none)) role = own;
    }
  }

  Role role = Role::none;
  std::string rest;
};

struct RoledPicture {
  const fs::path* file;
  RoledPath folder;
  RoledPath stem;

  bool may_be_mask() const { return folder.role == Role::mask || stem.role == Role::mask; }
};

/// Finds the photo that a mask is for.
class PhotoIndex {
 public:
  explicit PhotoIndex(std::span<const RoledPicture> all) {
    for (const RoledPicture& one : all) {
      if (one.may_be_mask() || one.folder.role == Role::other) continue;
      add(by_path_[one.folder.rest + one.stem.rest], one);
      add(by_stem_[one.stem.rest], one);
      if (!one.folder.rest.empty() && one.folder.role == Role::picture) add(by_folder_[one.folder.rest], one);
    }
  }

  /// Null unless there is just one.
  const RoledPicture* find(const RoledPicture& mask) const {
    if (const auto found = by_path_.find(mask.folder.rest + mask.stem.rest); found != by_path_.end())
      return found->second.value_or(nullptr);
    // Each picture may have a folder of its own, with a mask for each object.
    if (const auto only = by_folder_.find(mask.folder.rest); only != by_folder_.end() && *only->second != nullptr)
      return *only->second;
    const auto found = by_stem_.find(mask.stem.rest);
    const RoledPicture* photo = found != by_stem_.end() ? found->second.value_or(nullptr) : nullptr;
    // Where both have folders of their own, those must agree.
    return photo != nullptr && (photo->folder.rest.empty() || mask.folder.rest.empty()) ? photo : nullptr;
  }

 private:
  using Slot = std::optional<const RoledPicture*>;
  static void add(Slot& slot, const RoledPicture& photo) { slot = slot ? nullptr : &photo; }

  std::unordered_map<std::string, Slot> by_path_;
  std::unordered_map<std::string, Slot> by_stem_;
  std::unordered_map<std::string, Slot> by_folder_;
};

bool are_masks(std::span<const RoledPicture* const> candidates, const PhotoIndex& photos) {
  constexpr int kMostLooks = 3;
  int looks = 0;
  for (const RoledPicture* one : candidates) {
    const RoledPicture* photo = photos.find(*one);
    if (photo == nullptr) continue;
    if (looks_like_mask(*one->file, photo->folder.role != Role::picture)) return true;
    if (++looks == kMostLooks) break;
  }
  return false;
}

}  // namespace

MasksOfPictures separate_masks(std::vector<fs::path>& pictures, const fs::path& root) {
  std::vector<RoledPicture> all;
  all.reserve(pictures.size());
  for (const fs::path& picture : pictures) {
    const fs::path below = picture.lexically_relative(root);
    all.push_back({&picture, RoledPath(path_text(below.parent_path())), RoledPath(path_text(below.stem()))});
  }
  std::map<fs::path, std::vector<const RoledPicture*>> by_folder;
  for (const RoledPicture& one : all) {
    if (one.may_be_mask()) by_folder[one.file->parent_path()].push_back(&one);
  }
  if (by_folder.empty()) return {};

  const PhotoIndex photos(all);
  MasksOfPictures masks;
  std::unordered_set<std::string> taken;
  for (const auto& [folder, candidates] : by_folder) {
    // Pascal VOC has both, and only the first gives classes.
    const bool numbers_objects = folder.filename() == "SegmentationObject";
    if (!numbers_objects && folder.filename() != "SegmentationClass" && !are_masks(candidates, photos)) continue;
    for (const RoledPicture* mask : candidates) {
      taken.insert(path_text(*mask->file));
      if (const RoledPicture* photo = photos.find(*mask); photo != nullptr && !numbers_objects)
        masks[path_text(*photo->file)].push_back(path_text(*mask->file));
    }
  }
  std::erase_if(pictures, [&](const fs::path& picture) { return taken.contains(path_text(picture)); });
  return masks;
}

bool are_roles(std::span<const std::string> folders) {
  std::set<Role> roles;
  for (const std::string& folder : folders) {
    const RoledPath path(folder);
    const bool is_bare = path.rest.empty() || subset_named(path.rest.substr(0, path.rest.size() - 1)).has_value();
    roles.insert(is_bare ? path.role : Role::none);
  }
  // Among many classes, one may well be called picture and another mask.
  constexpr std::size_t kMostRoles = 4;
  return folders.size() <= kMostRoles && roles.contains(Role::picture) &&
         (roles.contains(Role::mask) || roles.contains(Role::other));
}

}  // namespace darkling
