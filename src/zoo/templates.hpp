// Templates: models whose classes, size, anchors and schedule are worked out from the data.
#pragma once

#include "darkling/train.hpp"
#include "zoo/backbones.hpp"
#include "zoo/budget.hpp"
#include "zoo/survey.hpp"

namespace darkling {

struct TemplateRequest {
  const Dataset& dataset;  // With its pictures inspected.
  std::optional<Size> size;
  const Backbone* backbone;  // For the templates that have one.
  bool from_scratch;
  const ObjectKind* kind;  // For detectors.
};

/// How the rate rises at the start.
enum class WarmUp { pretrained, from_scratch, gentle };

/// A template that has been fitted to the data, but not yet given its length.
struct FittedTemplate {
  ModelSpec model;
  std::string remark = {};  // On what was chosen, to end a sentence with.
  WarmUp warm_up = WarmUp::from_scratch;
  std::optional<Index> steps = {};  // By default, as the budget allows.
  Range epochs = {};                // Bounds on that.
  Index enough_steps = kEnoughForFewSamples;
  double budget = kOperationBudget;
};

struct Template {
  std::string_view name;
  std::string_view purpose;
  FittedTemplate (*fit)(const TemplateRequest&);
  std::string_view backbone = {};         // If it has one. The layers are this one's if it starts from none.
  std::string_view better_backbone = {};  // The default in its place, if that can be fetched.
};

/// An empty name chooses one. `for_weights` makes that one which Darknet's weights can fill.
const Template& find_template(std::string_view name, const Dataset& dataset, bool for_weights = false);

/// Also gives it its batch and its schedule, heeding those of the options.
FittedTemplate fill_template(const Template& chosen, const TemplateRequest& request, const TrainOptions& options);

/// One that takes RGB.
ModelSpec picture_model(const Geometry& geometry, std::vector<Layer> layers, const Recipe& recipe);

// The templates that start from a backbone.
FittedTemplate fit_small_detector(const TemplateRequest& request);
FittedTemplate fit_large_detector(const TemplateRequest& request);
FittedTemplate fit_small_classifier(const TemplateRequest& request);
FittedTemplate fit_large_classifier(const TemplateRequest& request);

}  // namespace darkling
