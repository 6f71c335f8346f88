#include "zoo/model_files.hpp"

#include "darkling/catalogue.hpp"
#include "data/importers/lists.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/pytorch_files.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/int8/int8_file.hpp"
#include "formats/onnx/reader/file.hpp"
#include "model/run_files.hpp"
#include "platform/files.hpp"

namespace darkling {

ModelFiles ModelFiles::in_folder(const std::filesystem::path& folder) {
  if (!is_folder(folder)) fail("{}: is not a folder; a model is a folder, or a .cfg followed by its .weights", folder);
  if (is_file(folder / run_file::kGraph)) return {folder / run_file::kGraph, folder / run_file::kInt8, {}};
  const auto count = [files = list_folder(folder)](const char* extension) {
    return std::ranges::count(files, extension, extension_of);
  };
  if (count(".cfg") == 0 && count(".onnx") > 0) {
    if (const auto onnx = only_file_in(folder, ".onnx")) return {*onnx, *onnx, {}};
    fail("{}: holds {} ONNX files; name one of them in place of the folder", folder, count(".onnx"));
  }
  const auto pick = [&](std::initializer_list<const char*> preferred, std::string_view extension) {
    for (const char* name : preferred) {
      if (is_file(folder / name)) return folder / name;
    }
    if (auto only = only_file_in(folder, extension)) return *only;
    std::ranges::for_each(list_folder(folder), refuse_pytorch_file);
    fail("{}: should hold exactly one {} file; name the .cfg and the .weights in place of the folder", folder,
         extension);
  };
  return {pick({run_file::kCfg}, ".cfg"),
          pick({run_file::kBest, run_file::kFinal, run_file::kLast, run_file::kInt8}, ".weights"),
          {}};
}

bool weights_fit(const std::filesystem::path& weights, const std::filesystem::path& cfg) {
  try {
    read_weights(weights, build_network(read_cfg(cfg)));
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::filesystem::path> find_cfg_for(const std::filesystem::path& weights) {
  if (!is_file(weights)) return std::nullopt;
  refuse_pytorch_file(weights);
  std::vector<std::filesystem::path> files = list_folder(weights.parent_path());
  std::erase_if(files, [&](const std::filesystem::path& file) {
    return extension_of(file) != ".cfg" || !weights_fit(weights, file);
  });
  for (const std::filesystem::path& file : files) {
    if (files.size() == 1 || file.stem() == weights.stem()) return file;
  }
  return std::nullopt;
}

ModelFiles ModelFiles::for_weights(const std::filesystem::path& weights) {
  if (onnx::reader::is_onnx_file(weights)) return {weights, weights, {}};
  if (const auto graph = weights.parent_path() / run_file::kGraph; is_int8_file(weights) && is_file(graph))
    return {graph, weights, {}};
  auto cfg = find_cfg_for(weights);
  // If a lone cfg does not fit, loading says why.
  if (!cfg && is_file(weights)) cfg = only_file_in(weights.parent_path(), ".cfg");
  if (!cfg) fail("{}: is not a weights file with one cfg beside it that it fits; give NET.cfg before it", weights);
  return {*cfg, weights, {}};
}

ModelForm model_form(const std::filesystem::path& model) {
  std::error_code ignored;
  if (is_folder(model)) return ModelForm::folder;
  refuse_pytorch_file(model);
  if (extension_of(model) == ".onnx") return ModelForm::onnx;
  if (model.extension() == ".weights" || model.extension() == ".int8") return ModelForm::weights;
  if (std::filesystem::exists(model, ignored)) return ModelForm::cfg;
  return std::ranges::count(catalogue_names(), path_text(model)) > 0 ? ModelForm::published : ModelForm::unknown;
}

ModelFiles find_model(const std::filesystem::path& model, const std::filesystem::path& weights,
                      const PullOptions& options) {
  const ModelForm form = model_form(model);
  if (form == ModelForm::published && weights.empty()) return pull(path_text(model), options);
  if (std::error_code ignored; !std::filesystem::exists(model, ignored))
    fail(
        "{}: there is no such file or folder; a model is NET.cfg NET.weights, an .onnx file, a folder, or a name that "
        "`darkling pull` "
        "lists",
        model);
  if (form == ModelForm::onnx && !weights.empty()) fail("{}: holds its own weights, so {} has no use", model, weights);
  if (!weights.empty()) return {model, weights, {}};
  if (form == ModelForm::cfg) fail("{}: needs its weights file after it", model);
  return form == ModelForm::folder ? ModelFiles::in_folder(model) : ModelFiles::for_weights(model);
}

}  // namespace darkling
