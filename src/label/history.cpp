#include "label/history.hpp"

#include "formats/json/reader.hpp"
#include "http/json.hpp"
#include "platform/files.hpp"

namespace darkling::label {
namespace {

constexpr const char* kHistoryFile = "learning.json";

}  // namespace

LearningHistory LearningHistory::read(const fs::path& folder) try {
  const JsonDocument document(folder / kHistoryFile);
  const JsonValue& json = document.root();
  LearningHistory history = {.task = std::string(json["task"].text()),
                             .scored_on = std::string(json["scored_on"].text())};
  json["rounds"].for_each([&](const JsonValue& one) {
    const auto accuracy = one.find("accuracy");
    history.rounds.push_back({static_cast<int>(one["number"].integer()), one["pictures"].integer(),
                              one["steps"].integer(), accuracy ? std::optional(accuracy->number()) : std::nullopt,
                              static_cast<float>(one["threshold"].number())});
  });
  json["held_out"].for_each([&](const JsonValue& id) { history.held_out.emplace(id.text()); });
  json["trained"].for_each([&](const JsonValue& id) { history.trained.emplace(id.text()); });
  json["former_names"].for_each_field(
      [&](const JsonValue& id) { history.former_names[std::string(id.key())] = static_cast<int>(id.integer()); });
  return history;
} catch (const Error&) {
  return {};
}

void LearningHistory::write(const fs::path& folder) const {
  using http::Json;
  Json list = Json::array();
  for (const auto& [number, pictures, steps, accuracy, threshold] : rounds)
    list.push_back({{"number", number},
                    {"pictures", pictures},
                    {"steps", steps},
                    {"accuracy", accuracy ? Json(*accuracy) : Json()},
                    {"threshold", threshold}});
  write_file(folder / kHistoryFile, http::text_of({{"task", task},
                                                   {"rounds", list},
                                                   {"held_out", held_out},
                                                   {"trained", trained},
                                                   {"former_names", former_names},
                                                   {"scored_on", scored_on}}));
}

void LearningHistory::thin_out() {
  constexpr double kSpacing = 1.3;
  const Index last = std::ssize(rounds) - 1;
  if (last < 1) return;
  const auto pictures = [&](Index i) { return static_cast<double>(rounds[i].pictures); };
  if (pictures(last - 1) >= pictures(last) || (last > 1 && pictures(last - 1) < kSpacing * pictures(last - 2)))
    rounds.erase(rounds.begin() + last - 1);
}

}  // namespace darkling::label
