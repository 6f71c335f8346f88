// What the folder of each label kind offers to the registry.
#pragma once

#include "tasks/boxes/anchor_free.hpp"
#include "tasks/object_kind.hpp"

namespace darkling {

const AnchorFreeHead& masks_head();
const AnchorFreeHead& rotated_head();
const AnchorFreeHead& keypoints_head();
const DetectionHead& darknet_head();
const Head& classifier_head();
/// Of a classifier. With a tree, the probabilities of its leaves.
std::vector<float> class_scores(const Network& network, std::span<const float> output);

const ObjectKind& masks_kind();
const ObjectKind& rotated_kind();
const ObjectKind& keypoints_kind();
/// For a model that may not say how far its keypoints may stray.
Skeleton with_sigmas(Skeleton skeleton);
/// If it has none: those of a person for COCO's keypoints, or the one between two.
Skeleton with_edges(Skeleton skeleton);
const LabelKind& classes_kind();
const LabelKind& text_kind();
const LabelKind& regression_kind();

}  // namespace darkling
