#pragma once

#include "darkling/train.hpp"
#include "zoo/draft.hpp"

namespace darkling {

struct Template {
  std::string_view name;
  std::string_view purpose;
  Draft (*draft)(const DraftRequest&);
  std::string_view backbone = {};  // Its default, if it has one.
};

/// An empty name chooses one. `for_weights` makes that one which Darknet's weights can fill.
const Template& find_template(std::string_view name, const Dataset& dataset, bool for_weights = false);

/// Works out classes, size, anchors and schedule from inspected data, and writes the cfg. Of the options, it heeds
/// the batch and the length.
CfgFile fill_template(const Template& chosen, const DraftRequest& request, const TrainOptions& options,
                      std::string& remark);

/// The last step, if the options give it as steps or epochs.
std::optional<Index> steps_asked_for(const TrainOptions& options, Index samples, int batch);

}  // namespace darkling
