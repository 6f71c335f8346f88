// LabelServer: opens a set, and joins its store and its assistant to HTTP.
#include <random>

#include "data/exporters/exporters.hpp"
#include "data/importers/lists.hpp"
#include "http/access.hpp"
#include "http/server.hpp"
#include "label/routes.hpp"
#include "platform/lease.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace label {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

std::optional<Model> load_first_model(const LabellingOptions& options) {
  if (!options.model) return std::nullopt;
  return Model(*options.model, {.device = Device(options.device, options.threads), .on_message = options.on_message});
}

/// A new set takes the model's keypoints, and its classes unless those are too many to be all meant.
void fit_set_to_model(Store& store, const Model& model, const MessageHandler& note) {
  constexpr std::size_t kMostClassesToTake = 20;
  LabellingFile settings = store.settings();
  if (!gives_labels_for(model.task(), settings.task))
    fail("the model is one for {}, so it cannot draft {}; give another model or --task", task_name(model.task()),
         task_name(settings.task));
  if (label_kind_of(settings.task).facts().has_keypoints) {
    const bool is_new = settings.keypoints.empty();
    if (!is_new && std::ssize(settings.keypoints) != model.skeleton().count)
      fail("the model has {} keypoints, but the set has {}", model.skeleton().count, settings.keypoints.size());
    settings.keypoints = keypoint_names({model.skeleton()});
    if (is_new) store.change_settings(settings);
  }
  const std::vector<std::string>& names = model.class_names();
  if (store.classes().empty() && names.size() <= kMostClassesToTake) {
    for (std::size_t k = 0; k < names.size(); ++k) store.name_class(k, names[k]);
  }
  const std::vector<int> ids = Vocabulary{settings.task, store.classes(), {}}.ids_of(names);
  if (std::ranges::max(ids) < 0)
    log_info(note, "the model drafts only the classes that you add under its own names, such as {}", excerpt(names[0]));
}

/// It stays the same, so that an open page goes on once its server is back.
std::string key_of_folder(const fs::path& folder) {
  constexpr std::size_t kDigits = 32;
  const fs::path file = folder / "key";
  if (is_file(file) && read_file(file).size() == kDigits) return read_file(file);
  std::random_device source;
  std::string key;
  while (key.size() < kDigits) key += fmt::format("{:08x}", source());
  AtomicFile secret(file);
  std::error_code ignored;  // Some file systems have no permissions.
  fs::permissions(secret.temporary(), fs::perms::owner_read | fs::perms::owner_write, ignored);
  secret.write(key);
  secret.commit();
  return key;
}

fs::path make_own_folder(const fs::path& set) {
  fs::path folder = set / Store::kOwnFolder;
  if (!is_really_within(folder, set)) fail("{}: links out of its folder; remove it", folder);
  make_folder(folder);
  return folder;
}

}  // namespace
}  // namespace label

struct LabelServer::State {
  LabellingOptions options;
  std::optional<Model> first_model = label::load_first_model(options);
  label::Store store{label::open_set(options, first_model ? std::optional(first_model->task()) : std::nullopt),
                     options.on_message};
  ExclusiveLease lock{label::make_own_folder(store.folder()),
                      "is being labelled already; use that page, or stop its server"};
  std::string key = label::key_of_folder(store.folder() / label::Store::kOwnFolder);
  std::optional<label::Assistant> assistant = {};
  std::optional<label::Session> session = {};
  std::optional<http::Server> http = {};

  void listen(int port) {
    constexpr Index kLargestBody = 64'000'000;
    constexpr int kPlaces = 16;
    http.emplace(http::Options{label::kLoopback, port, key, false, {}, kLargestBody, kPlaces},
                 http::Handlers{[this](const http::Request& request) {
                   http::require_own_site(request, label::kLoopback, true);
                   return label::answer(request, session.value());
                 }});
  }
};

LabelServer::LabelServer(const LabellingOptions& options) : state_(new State{options}) {
  constexpr int kUsualPort = 8001;
  State& state = *state_;
  if (state.first_model) label::fit_set_to_model(state.store, *state.first_model, options.on_message);
  state.assistant.emplace(state.store, options, state.first_model);
  state.session.emplace(state.store, *state.assistant, state.options,
                        state.first_model ? state.first_model->class_names() : std::vector<std::string>());
  if (options.port || !Findings().attempt([&] { state.listen(kUsualPort); })) state.listen(options.port.value_or(0));
}

LabelServer::~LabelServer() = default;

std::string LabelServer::url() const { return state_->http.value().url() + "?api_key=" + state_->key; }
int LabelServer::port() const { return state_->http.value().port(); }
std::filesystem::path LabelServer::folder() const { return state_->store.folder(); }

}  // namespace darkling
