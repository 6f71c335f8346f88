#include "video/tables.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

/// An apostrophe keeps a spreadsheet from taking the text for a formula.
std::string text_cell(std::string_view text) {
  const bool is_formula = trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
  std::string cell = is_formula ? "'" : "";
  for (const char letter : as_valid_utf8(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\t\r\n") != std::string::npos ? '"' + cell + '"' : cell;
}

/// What both tables start a row with.
std::string row_start(const SourceFrame& frame, Moment moment, int track_id, std::string_view label) {
  return fmt::format("{},{},{},{}", text_cell(frame.source),
                     frame.is_video ? fmt::format("{},{:.3f}", moment.frame, moment.seconds) : ",",
                     track_id != 0 ? std::to_string(track_id) : "", text_cell(label));
}

bool has_angles(const Model& model) { return label_kind_of(model.task()).facts().has_angles; }

}  // namespace

Table::Table(const std::filesystem::path& path, const OutputPolicy& policy, std::string heading)
    : output_(path, policy), heading_(std::move(heading)) {
  if (extension_of(path) != ".csv") fail("{}: the name of a table should end in .csv", path);
}

void Table::add(std::string_view rows) {
  if (!file_.is_open()) {
    output_.write(heading_ + '\n');
    file_.open(output_.prepare(), std::ios::app | std::ios::binary);
  }
  if (!(file_ << rows << std::flush))
    fail("{}: cannot write: {}", output_.prepare(), std::generic_category().message(errno));
}

std::string object_heading(const Model& model) {
  std::string heading = fmt::format("{}top,width,height,area,centre_x,centre_y,number", output_mark::kObjectTable);
  if (has_angles(model)) heading += ",angle,length,breadth";
  const Skeleton& skeleton = model.skeleton();
  for (int k = 0; k < skeleton.count; ++k) {
    const std::string name = skeleton.names.empty() ? fmt::format("keypoint_{}", k) : skeleton.names[k];
    for (const char* ending : {"_x", "_y", "_score"}) heading += ',' + text_cell(name + ending);
  }
  return heading;
}

std::string object_rows(const DetectedFrame& frame, const Model& model) {
  std::string rows;
  for (int number = 0; const DetectedObject& object : frame.objects) {
    const auto [left, top, width, height] = object.box;
    const Vertex centre = object.centre();
    rows += fmt::format("{},{:.4f},{:.1f},{:.1f},{:.1f},{:.1f},{:.1f},{:.1f},{:.1f},{}",
                        row_start(frame, {frame.number, frame.seconds}, object.track_id, object.label), object.score,
                        left, top, width, height, object.area(), centre.x, centre.y, ++number);
    if (has_angles(model)) {
      const std::vector<Vertex>& at = object.corners;
      const auto side = [&](int i) { return std::hypot(at[i + 1].x - at[i].x, at[i + 1].y - at[i].y); };
      rows += at.size() < 3 ? ",,," : fmt::format(",{:.1f},{:.1f},{:.1f}", object.angle().value(), side(0), side(1));
    }
    for (const auto& [at, score] : object.keypoints) rows += fmt::format(",{:.1f},{:.1f},{:.4f}", at.x, at.y, score);
    rows += '\n';
  }
  return rows;
}

std::string event_heading() { return std::string(output_mark::kEventTable); }

std::string event_rows(const DetectedFrame& frame) {
  if (frame.counter == nullptr) fail("a table of events needs a line or a zone to count at");
  std::string rows;
  for (const CountEvent& event : frame.counter->events()) {
    const char* kind = event.is_crossing()                            ? "crossing"
                       : event.direction == CountEvent::Direction::in ? "entry"
                                                                      : "exit";
    rows += fmt::format("{},{},{} {},{}\n", row_start(frame, event.moment, event.track_id, event.label), kind,
                        event.is_crossing() ? "line" : "zone", event.place + 1, direction_name(event.direction));
  }
  return rows;
}

}  // namespace darkling
