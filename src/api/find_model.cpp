// From the name that a user gives a model to its files.
#include "base/error.hpp"
#include "darkling/catalogue.hpp"
#include "platform/files.hpp"

namespace darkling {

ModelForm model_form(const std::filesystem::path& model) {
  std::error_code ignored;
  if (is_folder(model)) return ModelForm::folder;
  if (model.extension() == ".weights" || model.extension() == ".int8") return ModelForm::weights;
  if (std::filesystem::exists(model, ignored)) return ModelForm::cfg;
  return std::ranges::count(catalogue_names(), model.native()) > 0 ? ModelForm::published : ModelForm::unknown;
}

ModelFiles find_model(const std::filesystem::path& model, const std::filesystem::path& weights,
                      const PullOptions& options) {
  const ModelForm form = model_form(model);
  if (form == ModelForm::published && weights.empty()) return pull(model.native(), options);
  if (std::error_code ignored; !std::filesystem::exists(model, ignored))
    fail(
        "{}: there is no such file or folder; a model is NET.cfg NET.weights, a folder, or a name that `darkling pull` "
        "lists",
        model);
  if (!weights.empty()) return {model, weights, {}};
  if (form == ModelForm::cfg) fail("{}: needs its weights file after it", model);
  return form == ModelForm::folder ? ModelFiles::in_folder(model) : ModelFiles::for_weights(model);
}

}  // namespace darkling
