// Finding a model: by its files, or by the name of a published one.
#pragma once

#include "darkling/model.hpp"

namespace darkling {

DARKLING_API std::vector<std::string> catalogue_names();

struct PullOptions {
  /// Called as the weights arrive. Returning false stops with an Error, and keeps what has come for next time.
  std::function<bool(std::int64_t bytes, std::int64_t total)> on_progress;
  MessageHandler on_message;
};

/// Fetches a model into the user's cache folder, unless it is there already. If DARKLING_MIRROR is set, every file
/// comes from that address followed by the file's name.
DARKLING_API ModelFiles pull(std::string_view name, const PullOptions& options = {});

/// What a model's name stands for. A file or a folder comes before a published model of the same name.
enum class ModelForm { folder, published, weights, cfg, unknown, onnx };
DARKLING_API ModelForm model_form(const std::filesystem::path& model);

/// The files of a folder, of a published model, of an ONNX file, of weights with their cfg beside them, or of a cfg and
/// `weights`.
DARKLING_API ModelFiles find_model(const std::filesystem::path& model, const std::filesystem::path& weights = {},
                                   const PullOptions& options = {});

}  // namespace darkling
