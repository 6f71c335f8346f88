// A page for labelling a folder of pictures, with a model that learns alongside. docs/labelling.md describes it.
#pragma once

#include <memory>

#include "darkling/model.hpp"

namespace darkling {

struct LabellingOptions {
  std::filesystem::path folder;          // Of pictures or videos, a data set in any form, or one video.
  std::optional<ModelFiles> model = {};  // That drafts from the start.
  std::optional<TaskKind> task = {};     // By default that of the labels, else the model's, else boxes.
  std::optional<int> port = {};          // 0 takes any that is free. By default 8001, if that is.
  std::filesystem::path out = {};        // For the full run. By default a new folder in runs/.
  std::string backbone = {};             // As in TrainOptions.
  bool learns = true;                    // Whether to train in the background.
  std::string device = "auto";
  int threads = 0;
  MessageHandler on_message = {};  // Is called only while the folder is opened.
};

/// Serves the page on the loopback, for as long as it lives.
class DARKLING_API LabelServer {
 public:
  explicit LabelServer(const LabellingOptions& options);
  /// Saves and stops a full run that is under way.
  ~LabelServer();

  /// With the key that the page needs.
  std::string url() const;
  int port() const;
  /// Where the labels go: the folder that was given, or the new one into which that was converted.
  std::filesystem::path folder() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling
