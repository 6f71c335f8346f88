// Keypoints as labels, which are matched by OKS.
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "tasks/keypoints/similarity.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

/// COCO's object keypoint similarity. A label without keypoints is met by any that lie near its box.
double keypoint_similarity(const Instance& found, const Instance& truth, Size picture, std::span<const float> sigmas) {
  const Index labelled = labelled_count(truth);
  double sum = 0;
  for (std::size_t k = 0; k < sigmas.size(); ++k) {
    if (labelled > 0 && truth.keypoints[k].score == 0) continue;
    const Vertex at = found.keypoints[k].at;
    const double dx = labelled > 0 ? at.x - truth.keypoints[k].at.x
                                   : std::max(std::abs(at.x - truth.box.x) - 1.5f * truth.box.width, 0.0f);
    const double dy = labelled > 0 ? at.y - truth.keypoints[k].at.y
                                   : std::max(std::abs(at.y - truth.box.y) - 1.5f * truth.box.height, 0.0f);
    sum += std::exp(-(square(dx * picture.width) + square(dy * picture.height)) /
                    (tolerance_of(truth, sigmas[k]) * picture.width * picture.height + 1e-18));
  }
  return sum / static_cast<double>(labelled > 0 ? labelled : std::ssize(sigmas));
}

// COCO's, for the keypoints of people.
constexpr std::array kPersonSigmas = {.026f, .025f, .025f, .035f, .035f, .079f, .079f, .072f, .072f,
                                      .062f, .062f, .107f, .107f, .087f, .087f, .089f, .089f};

// The face, the arms, the trunk and the legs.
constexpr auto kPersonEdges = std::to_array<std::array<int, 2>>({{1, 2},
                                                                 {1, 3},
                                                                 {2, 4},
                                                                 {3, 5},
                                                                 {6, 8},
                                                                 {8, 10},
                                                                 {7, 9},
                                                                 {9, 11},
                                                                 {6, 7},
                                                                 {6, 12},
                                                                 {7, 13},
                                                                 {12, 13},
                                                                 {12, 14},
                                                                 {14, 16},
                                                                 {13, 15},
                                                                 {15, 17}});

/// Some tools count from 0.
void mend_edges(Skeleton& skeleton) {
  const bool counts_from_0 =
      std::ranges::any_of(skeleton.edges, [](const auto& edge) { return edge[0] == 0 || edge[1] == 0; });
  std::erase_if(skeleton.edges, [&](const auto& edge) {
    return std::ranges::min(edge) < 0 || std::ranges::max(edge) > skeleton.count - (counts_from_0 ? 1 : 0);
  });
  if (!counts_from_0) return;
  for (auto& edge : skeleton.edges) edge = {edge[0] + 1, edge[1] + 1};
}

/// COCO's own sigmas, if these are its seventeen points of a person. Names are kept only if all have one.
Skeleton completed(Skeleton skeleton) {
  std::vector<std::string>& names = skeleton.names;
  const bool is_person =
      names.size() == kPersonSigmas.size() && names.front() == "nose" && names.back() == "right_ankle";
  if (is_person && skeleton.sigmas.empty()) skeleton.sigmas.assign(kPersonSigmas.begin(), kPersonSigmas.end());
  if (std::ssize(names) != skeleton.count || std::ranges::count(names, "") > 0) names.clear();
  mend_edges(skeleton);
  return skeleton;
}

class KeypointsKind final : public ObjectKind {
 public:
  KeypointsKind() : ObjectKind(TaskKind::keypoints, true) {}

  std::optional<std::string> recognise(const LabelCensus& labels) const override {
    if (!labels.are_most(labels.with_keypoints)) return std::nullopt;
    return fmt::format("the objects have {} keypoints", labels.skeleton.count);
  }

  const char* find_lacking(const LabelCensus& labels) const override {
    return labels.level == LabelLevel::object && labels.with_keypoints == 0 ? "keypoints"
                                                                            : ObjectKind::find_lacking(labels);
  }

  void require_fit(const LabelCensus& labels, const Network& network) const override {
    if (labels.skeleton.count != network.skeleton.count)
      fail("{}: has {} keypoints to an object, but {} has {}", labels.source, labels.skeleton.count, network.source,
           network.skeleton.count);
    const std::vector<std::string>& own = network.skeleton.names;
    if (labels.skeleton.names != own && std::ranges::is_permutation(labels.skeleton.names, own))
      fail("{}: has the keypoints in the order {}, but {} has {}; reorder those of the labels", labels.source,
           fmt::join(labels.skeleton.names, ", "), network.source, fmt::join(own, ", "));
  }

  // Keypoints need more pixels than boxes do, and more passes over a small set.
  TemplateNeeds template_needs(const LabelCensus& labels, int /*prototype_layer*/) const override {
    nn::Keypoints head;
    head.skeleton = completed(labels.skeleton);
    return {.head = head,
            .extras = nn::Keypoints::kExtrasEach * labels.skeleton.count,
            .object_pixels = 2.5f,
            .epochs = 3,
            .has_front = true,
            .gains_from_detector = false};
  }

  Polygon direction_of(const Instance& label, Size /*picture*/) const override {
    if (label.keypoints.front().score <= 0 || label.keypoints.back().score <= 0) return {};
    return {label.keypoints.front().at, label.keypoints.back().at};
  }

 private:
  Matching matching(const Network& network) const override {
    constexpr std::size_t kMostPerPicture = 20;  // As in pycocotools.
    return {[sigmas = network.skeleton.sigmas](const Instance& found, const Instance& truth, Size picture) {
              return keypoint_similarity(found, truth, picture, sigmas);
            },
            [](const Instance& truth) { return truth.is_optional() || labelled_count(truth) == 0; }, kMostPerPicture};
  }

  Instance draw_shape(Image& /*image*/, const Instance& label, Colour /*colour*/) const override {
    return {.class_id = label.class_id, .box = label.box, .keypoints = label.keypoints};
  }
};

}  // namespace

Skeleton with_edges(Skeleton skeleton) {
  if (!skeleton.edges.empty()) return skeleton;
  if (std::ranges::equal(skeleton.sigmas, kPersonSigmas))
    skeleton.edges.assign(kPersonEdges.begin(), kPersonEdges.end());
  if (skeleton.count == 2) skeleton.edges = {{1, 2}};
  return skeleton;
}

Skeleton with_sigmas(Skeleton skeleton) {
  // Ultralytics' models leave COCO's names out.
  if (skeleton.sigmas.empty() && skeleton.names.empty() && skeleton.count == std::ssize(kPersonSigmas))
    skeleton.sigmas.assign(kPersonSigmas.begin(), kPersonSigmas.end());
  skeleton = completed(std::move(skeleton));
  if (std::ssize(skeleton.sigmas) != skeleton.count) skeleton.sigmas.assign(skeleton.count, Skeleton::kUsualSigma);
  return skeleton;
}

const ObjectKind& keypoints_kind() { return singleton<KeypointsKind>(); }

}  // namespace darkling
