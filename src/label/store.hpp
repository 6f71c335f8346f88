// The pictures of a set, and their labels on disk. Only confirmed labels lie where training looks for them.
#pragma once

#include <mutex>

#include "data/importers/labelling_file.hpp"
#include "label/class_list.hpp"

namespace darkling::label {

struct Picture {
  std::string id;  // It follows from the name. Their order is a random one.
  std::string name;
  fs::path file;
  fs::path label_file;
  Subset subset;
};

enum class State { unlabelled, drafted, confirmed };

struct Labels {
  State state = State::unlabelled;
  std::vector<Instance> shapes = {};  // A whole picture's class is one without a box.
  std::string version = {};           // Of the files that they were read from.
  std::string fault = {};             // If those cannot be read, they are not replaced either.
};

/// The labels on disk are not those that a change was made to.
class Conflict : public Error {
 public:
  using Error::Error;
};

/// A change that is wrong in itself, so that trying it again is of no use.
class Unfit : public Error {
 public:
  using Error::Error;
};

/// Threads may share it.
class Store {
 public:
  /// Within a set's folder. Training passes over hidden ones.
  static constexpr const char* kOwnFolder = ".darkling-label";

  Store(const OpenedSet& set, const MessageHandler& note);

  const fs::path& folder() const { return folder_; }
  /// In the order of their names.
  std::span<const Picture> pictures() const { return pictures_; }
  /// Null if there is none.
  const Picture* find(std::string_view id) const;
  /// As they were when each was last read or written.
  std::vector<State> states() const;
  /// Counts the changes of confirmed labels, and of the settings.
  Index changes() const;

  Labels read(const Picture& picture);
  /// `labels` has the version that it replaces. Returns what is then on disk.
  Labels write(const Picture& picture, const Labels& labels);
  /// As in a label file.
  std::string text_of(std::span<const Instance> shapes) const;

  LabellingFile settings() const;
  bool is_of_whole_pictures() const;
  /// Throws if labels have been made that would then be unreadable.
  void change_settings(const LabellingFile& settings);
  std::vector<std::string> classes() const;
  void name_class(std::size_t id, std::string_view name);
  /// Only the last can go, since labels hold numbers, and only while none has it.
  void remove_class(std::size_t id);

 private:
  void add_pictures(const Dataset& dataset, const MessageHandler& note);
  void place_label_files();
  fs::path draft_file(const Picture& picture) const;
  std::vector<Instance> parse(std::string_view text, const fs::path& origin) const;
  /// Marks the set, before its first change.
  void begin_changes();
  void set_state(const Picture& picture, State state);

  fs::path folder_;
  std::vector<Picture> pictures_;
  std::map<std::string, std::size_t, std::less<>> places_;  // By id.

  mutable std::recursive_mutex mutex_;
  std::vector<State> states_;
  Index changes_ = 0;
  LabellingFile settings_;
  int keypoint_values_;
  ClassList classes_;
  bool is_model_labelled_;  // Its label files are then drafts.
  bool has_begun_ = false;
};

}  // namespace darkling::label
