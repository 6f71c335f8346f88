#include "label/routes.hpp"

#include <fmt/ranges.h>

#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "image/codecs.hpp"
#include "image/palette.hpp"
#include "image/sheet.hpp"
#include "label/shapes_json.hpp"
#include "tasks/registry.hpp"

namespace darkling::label {
namespace {

using http::Json;
using http::refuse;
using http::Request;
using http::Response;

constexpr const char* kHtml =
#include "web/label/page.html.inc"
    ;
constexpr const char* kCss =
#include "web/page.css.inc"
// Then its own.
#include "web/label/page.css.inc"
    ;
// Each uses only those before it.
constexpr std::array kScripts = {
#include "web/page.js.inc"
    ,
#include "web/label/shapes.js.inc"
    ,
#include "web/label/documents.js.inc"
    ,
#include "web/label/canvas.js.inc"
    ,
#include "web/label/editor.js.inc"
    ,
#include "web/label/strip.js.inc"
    ,
#include "web/label/panel.js.inc"
    ,
#include "web/label/review.js.inc"
    ,
#include "web/label/commands.js.inc"
};

constexpr const char* kRejectionsFile = "rejected.txt";

Response json_response(const Json& json) { return {http::text_of(json)}; }

/// Gives what `read` makes of the body, with its errors as the client's.
auto from_body(const Request& request, const auto& read) try {
  return read(JsonDocument(request.body, "the request").root());
} catch (const Error& error) {
  refuse(400, "{}", error.what());
}

const Picture& picture_of(const Request& request, const Session& session) {
  const Picture* picture = session.store.find(request.field("id").value_or(""));
  if (picture == nullptr) refuse(404, "there is no such picture; load the page again");
  if (!is_really_within(picture->file, session.store.folder()))
    refuse(403, "{}: links out of the folder", picture->name);
  return *picture;
}

Response get_page(const Request& /*request*/, Session& /*session*/) {
  return http::page_response(kHtml, kCss, fmt::format("{}", fmt::join(kScripts, "\n")));
}

Response get_set(const Request& /*request*/, Session& session) {
  Json pictures = Json::array();
  for (const Picture& picture : session.store.pictures()) pictures.push_back({picture.id, picture.name});
  return json_response({{"folder", path_text(session.store.folder())},
                        {"pictures", pictures},
                        {"palette", kPalette},
                        {"known_names", session.known_names},
                        {"learns", session.options.learns},
                        {"least_pictures", Assistant::kLeastPictures}});
}

Response get_status(const Request& /*request*/, Session& session) {
  const auto or_null = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
  const Assistant::Status status = session.assistant.status();
  const LabellingFile settings = session.store.settings();
  std::string states;
  for (const State state : session.store.states()) states += "udc"[static_cast<int>(state)];
  Json chart = Json::array();
  for (const Round& round : status.rounds) {
    if (round.accuracy) chart.push_back({round.pictures, *round.accuracy});
  }
  return json_response({{"task", task_name(settings.task)},
                        {"keypoints", settings.keypoints},
                        {"classes", session.store.classes()},
                        {"states", states},
                        {"generation", status.generation},
                        {"chart", chart},
                        {"held_out", status.held_out},
                        {"first_accuracy", or_null(status.first_accuracy)},
                        {"progress", or_null(status.progress)},
                        {"is_in_full_run", status.is_in_full_run},
                        {"full_run", status.full_run},
                        {"fault", status.fault}});
}

// A browser turns a JPEG as Darkling does, but may show other formats otherwise, or not at all.
Response get_picture(const Request& request, Session& session) {
  constexpr Index kMostPixelsForPng = 500'000;
  constexpr int kQuality = 95;
  const Picture& picture = picture_of(request, session);
  if (InputFile(picture.file).peek(3) == "\xff\xd8\xff") return {read_file(picture.file), "image/jpeg"};
  const Image image = load_image(picture.file);
  if (Index{image.width} * image.height <= kMostPixelsForPng) return {encode_png(image), "image/png"};
  return {encode_jpeg(image, kQuality), "image/jpeg"};
}

Response get_thumbnail(const Request& request, Session& session) {
  constexpr int kSide = 96;
  constexpr int kQuality = 80;
  return {encode_jpeg(thumbnail(load_image(picture_of(request, session).file), kSide), kQuality), "image/jpeg"};
}

Response get_labels(const Request& request, Session& session) {
  return json_response(json_of(session.store.read(picture_of(request, session))));
}

Response post_labels(const Request& request, Session& session) {
  return json_response(json_of(session.store.write(picture_of(request, session), from_body(request, labels_in))));
}

Response get_draft(const Request& request, Session& session) {
  const int generation = session.assistant.status().generation;
  std::vector<Instance> shapes;
  if (const auto drafter = session.assistant.drafter())
    shapes = drafter->draft(load_image(picture_of(request, session).file), session.assistant.vocabulary());
  return json_response({{"generation", generation}, {"shapes", json_of(std::span<const Instance>(shapes))}});
}

std::string read_rejections(Session& session) {
  const fs::path file = session.store.folder() / Store::kOwnFolder / kRejectionsFile;
  return is_file(file) ? read_file(file) : "";
}

/// Coarse, so that the same doubt of a later model has it too.
std::string key_of(const Picture& picture, LabelIssue::Kind kind, const Instance& place, int class_id) {
  constexpr float kCells = 25;
  return fmt::format("{} {} {} {:.0f} {:.0f};", picture.id, issue_name(kind), class_id, kCells * place.box.x,
                     kCells * place.box.y);
}

Response get_doubts(const Request& request, Session& session) {
  constexpr double kLeastStrength = 0.3;
  const Picture& picture = picture_of(request, session);
  const Labels labels = session.store.read(picture);
  const auto drafter = session.assistant.drafter();
  Json doubts = Json::array();
  if (!drafter || labels.state != State::confirmed || !labels.fault.empty()) return json_response(doubts);
  const Vocabulary vocabulary = session.assistant.vocabulary();
  const Outcome outcome = drafter->compare(picture, labels.shapes, vocabulary);
  if (outcome.found.empty() || (outcome.truths.empty() && session.store.is_of_whole_pictures()))
    return json_response(doubts);
  const std::string rejected = read_rejections(session);
  label_kind_of(vocabulary.task)
      .find_issues(outcome, [&](LabelIssue::Kind kind, double strength, const Instance* label, const Instance& found) {
        const std::string key = key_of(picture, kind, label != nullptr ? *label : found, found.class_id);
        if (strength < kLeastStrength || rejected.find(key) != std::string::npos) return;
        doubts.push_back({{"kind", issue_name(kind)},
                          {"strength", strength},
                          {"key", key},
                          {"label", label != nullptr ? json_of(*label) : Json()},
                          {"found", json_of(found)}});
      });
  return json_response(doubts);
}

/// With `undo`, it takes one back.
Response post_rejection(const Request& request, Session& session) {
  const auto [line, undoes] = from_body(request, [](const JsonValue& json) {
    return std::pair(std::string(json["key"].text()) + '\n', static_cast<bool>(json.find("undo")));
  });
  const std::lock_guard lock(session.rejections_mutex);
  std::string all = read_rejections(session);
  if (const std::size_t place = all.find(line); place != std::string::npos) all.erase(place, line.size());
  write_file(session.store.folder() / Store::kOwnFolder / kRejectionsFile, undoes ? all : all + line);
  return json_response(Json::object());
}

/// Without an id, it adds a class. Without a name, it removes one.
Response post_class(const Request& request, Session& session) {
  from_body(request, [&](const JsonValue& json) {
    const std::vector<std::string> names = session.store.classes();
    const std::size_t id = json.find("id") ? json["id"].integer() : names.size();
    if (json["name"].text().empty()) return session.store.remove_class(id);
    session.store.name_class(id, json["name"].text());
    if (id < names.size()) session.assistant.remember_name(names[id], static_cast<int>(id));
  });
  return get_status(request, session);
}

Response post_settings(const Request& request, Session& session) {
  session.store.change_settings(from_body(request, [&](const JsonValue& json) {
    const std::optional<TaskKind> task = task_named(json["task"].text());
    if (!task) json["task"].reject("the name of a task");
    if (session.options.model && task != session.store.settings().task) fail("the model decides the task");
    LabellingFile settings = {*task};
    json["keypoints"].for_each([&](const JsonValue& name) { settings.keypoints.push_back(tidy_name(name.text())); });
    if (std::set(settings.keypoints.begin(), settings.keypoints.end()).size() != settings.keypoints.size() ||
        settings.keypoints.size() > kMostKeypoints)
      fail("there may be up to {} keypoints, each with a name of its own", kMostKeypoints);
    return settings;
  }));
  return get_status(request, session);
}

Response post_full_run(const Request& request, Session& session) {
  session.assistant.start_full_run();
  return get_status(request, session);
}

}  // namespace

Response answer(const Request& request, Session& session) try {
  static const std::map<std::string, Response (*)(const Request&, Session&)> kRoutes = {
      {"GET /", get_page},
      {"GET /set", get_set},
      {"GET /status", get_status},
      {"GET /picture", get_picture},
      {"GET /thumbnail", get_thumbnail},
      {"GET /labels", get_labels},
      {"GET /draft", get_draft},
      {"GET /doubts", get_doubts},
      {"POST /labels", post_labels},
      {"POST /rejection", post_rejection},
      {"POST /class", post_class},
      {"POST /settings", post_settings},
      {"POST /full-run", post_full_run}};
  const auto route = kRoutes.find(request.method + ' ' + request.path);
  if (route == kRoutes.end())
    refuse(404, "there is no route {} for {}", excerpt(request.path), excerpt(request.method));
  Response response = route->second(request, session);
  response.headers["Cache-Control"] = "no-store";
  return response;
} catch (const Conflict& conflict) {
  refuse(409, "{}", conflict.what());
} catch (const Unfit& error) {
  refuse(400, "{}", error.what());
}

}  // namespace darkling::label
