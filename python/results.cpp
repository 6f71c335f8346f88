// The library's results, as read-only classes.
#include "bindings.hpp"

namespace darkling::python {
namespace {

/// Each is an attribute too, which is None if this kind of model does not have it.
constexpr std::array kUsualMetrics = {"ap", "ap50", "ap75", "map50", "top1", "top5", "bits_per_character"};

/// The repr shows the attributes that are not None, apart from an evaluation's tables.
nb::str repr_of(nb::handle self) {
  constexpr auto kTables = std::to_array<std::string_view>({"metrics", "classes", "thresholds"});
  nb::list fields;
  for (const nb::handle name : self.type().attr("__dict__")) {
    const auto text = nb::cast<std::string_view>(name);
    if (text.starts_with('_') || std::ranges::count(kTables, text) > 0) continue;
    if (const nb::object value = self.attr(name); !value.is_none() && !nb::isinstance<nb::callable>(value))
      fields.append(nb::str(nb::isinstance<nb::float_>(value) ? "{}={:.4g}" : "{}={!r}").format(name, value));
  }
  return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(fields));
}

template <class Struct>
nb::class_<Struct> bind_result(nb::module_& module, const char* name, const char* doc = "") {
  return nb::class_<Struct>(module, name, doc).def("__repr__", repr_of);
}

/// For a struct with `metrics`.
template <class Scored>
nb::class_<Scored> bind_scored(nb::module_& module, const char* name, const char* doc) {
  const auto by_key = [](const Scored& self) {
    Dict<std::string, double> values;
    for (const Metric& metric : self.metrics) values[metric.key.c_str()] = metric.value;
    return values;
  };
  nb::class_<Scored> type = bind_result<Scored>(module, name, doc);
  for (const char* key : kUsualMetrics)
    type.def_prop_ro(
        key, [=](const Scored& self) { return nb::cast<std::optional<double>>(by_key(self).attr("get")(key)); });
  return type.def_prop_ro("metrics", by_key);
}

template <class Struct>
auto by_class(Counts::ByClass Struct::*member) {
  return [member](const Struct& self) {
    Dict<std::string, std::int64_t> counts;
    for (const auto& [label, count] : self.*member) counts[to_text(label)] = count;
    return counts;
  };
}

auto or_none(const auto& list) { return list.empty() ? std::nullopt : std::optional(list); }

void bind_mask(nb::module_& module) {
  using State = std::pair<Size, std::vector<Mask::Run>>;
  bind_result<Mask>(module, "Mask", "The pixels of one object. It takes room only for the columns that it covers.")
      .def_prop_ro("area", &Mask::area)
      .def("outline", &Mask::outline, "The corners of its largest piece.")
      .def(
          "array",
          [](const Mask& self) {
            const std::size_t width = self.picture.width;
            const std::size_t height = self.picture.height;
            std::vector<std::uint8_t> pixels(width * height);
            for (const auto& [column, top, bottom] : self.runs) {
              for (int y = top; y < bottom; ++y) pixels.at(y * width + column) = 1;
            }
            return to_array<bool>(std::move(pixels), {height, width});
          },
          "Booleans, of the picture's height x width.")
      .def(
          "coco",
          [](const Mask& self) {
            Dict<std::string, nb::object> encoded;
            encoded["size"] = std::array{self.picture.height, self.picture.width};
            encoded["counts"] = self.coco_counts();
            return encoded;
          },
          "Compressed run lengths, as pycocotools takes them.")
      .def(
          "__eq__", [](const Mask& a, const Mask& b) { return a.picture == b.picture && a.runs == b.runs; },
          nb::is_operator())
      .def("__getstate__", [](const Mask& self) { return State(self.picture, self.runs); })
      .def("__setstate__", [](Mask* self, const State& state) {
        new (self) Mask{state.first, state.second};
      });
}

void bind_detection(nb::module_& module) {
  using namespace nb::literals;
  using Object = DetectedObject;
  // In the order of __init__.
  const auto fields = [](const Object& self) {
    return nb::make_tuple(to_text(self.label), self.score, self.box, self.class_id, self.mask, self.corners,
                          self.keypoints, self.track_id);
  };
  nb::class_<Object>(module, "Detection", "An object in a picture. Only the shape of the model's task is not None.")
      .def(
          "__init__",
          [](Object* self, const std::string& label, float score, Box box, int class_id,
             const std::optional<Mask>& mask, const std::vector<Vertex>& corners,
             const std::vector<Keypoint>& keypoints, int track_id, const std::vector<std::string>& names,
             const std::vector<std::array<int, 2>>& edges, const std::vector<Vertex>& trail) {
            const auto skeleton = std::make_shared<Skeleton>(Skeleton{.names = names, .edges = edges});
            new (self) Object{
                {class_id, label, score, box, track_id}, mask.value_or(Mask()), corners, keypoints, skeleton, trail};
          },
          "label"_a, "score"_a, "box"_a, "class_id"_a, "mask"_a = nb::none(), "corners"_a = nb::tuple(),
          "keypoints"_a = nb::tuple(), "track_id"_a = 0, "keypoint_names"_a = nb::tuple(), "skeleton"_a = nb::tuple(),
          "trail"_a = nb::tuple())
      .def_prop_ro("label", [](const Object& self) { return to_text(self.label); })
      .DARKLING_READ_ONLY(Object, score, class_id)
      .def_prop_ro("box",
                   [](const Object& self) { return nb::module_::import_("darkling").attr("Box")(*nb::cast(self.box)); })
      .def_prop_ro(
          "mask",
          [](const Object& self) { return self.mask.picture.width > 0 ? std::optional(&self.mask) : std::nullopt; })
      .def_prop_ro("corners", [](const Object& self) { return or_none(self.corners); })
      .def_prop_ro(
          "keypoints", [](const Object& self) { return or_none(self.keypoints); },
          "Each one's x, y, and how likely it is to be in the picture.")
      .def_prop_ro("track_id",
                   [](const Object& self) { return self.track_id != 0 ? std::optional(self.track_id) : std::nullopt; })
      .def_prop_ro("area", &Object::area, "In pixels: of its mask or rotated box if it has one, and else of its box.")
      .def_prop_ro("centre", &Object::centre)
      .def_prop_ro("angle", &Object::angle, "Of a rotated box's long side, in degrees clockwise from the x axis.")
      .def_prop_ro("named_keypoints",
                   [](const Object& self) {
                     Dict<std::string, Keypoint> named;
                     for (std::size_t k = 0; self.skeleton && k < self.skeleton->names.size(); ++k)
                       named[to_text(self.skeleton->names[k])] = self.keypoints.at(k);
                     return named;
                   })
      .def(
          "__eq__", [=](const Object& a, const Object& b) { return fields(a).equal(fields(b)); }, nb::is_operator())
      .def("__reduce__",
           [=](const Object& self) {
             const Skeleton skeleton = self.skeleton ? *self.skeleton : Skeleton();
             return nb::make_tuple(nb::type<Object>(),
                                   fields(self) + nb::make_tuple(skeleton.names, skeleton.edges, self.trail));
           })
      .def("__repr__", [](nb::handle self) {
        return nb::str("Detection({0.label!r}, score={0.score:.2f}, {0.box!r})").format(self);
      });
  bind_result<LabelIssue>(module, "LabelIssue", "A label that a model takes for misnamed, missing or misplaced.")
      .def_prop_ro("kind", [](const LabelIssue& self) { return issue_name(self.kind); })
      .def_ro("strength", &LabelIssue::strength)
      .def_prop_ro("picture", [](const LabelIssue& self) { return Path(self.picture); })
      .def_prop_ro(
          "label",
          [](const LabelIssue& self) { return self.label ? std::optional(Object{*self.label}) : std::nullopt; })
      .def_prop_ro("found", [](const LabelIssue& self) { return Object{self.found}; });
}

void bind_counts(nb::module_& module) {
  bind_result<Counts::Line>(
      module, "LineCounts",
      "By class. Forward is rightwards over a line that points down, and upwards over one that points right.")
      .def_prop_ro("forward", by_class(&Counts::Line::forward))
      .def_prop_ro("backward", by_class(&Counts::Line::backward));
  bind_result<Counts::Zone>(module, "ZoneCounts",
                            "By class: each object that has ever been in it, and those in it now.")
      .def_prop_ro("visitors", by_class(&Counts::Zone::visitors))
      .def_prop_ro("inside", by_class(&Counts::Zone::inside));
  bind_result<CountEvent>(module, "Event",
                          "A crossing of the line, or an entry into or exit from the zone, number `place`.")
      .def_prop_ro("frame", [](const CountEvent& self) { return self.moment.frame; })
      .def_prop_ro("seconds", [](const CountEvent& self) { return self.moment.seconds; })
      .def_prop_ro("label", [](const CountEvent& self) { return to_text(self.label); })
      .def_prop_ro("direction", [](const CountEvent& self) { return direction_name(self.direction); })
      .DARKLING_READ_ONLY(CountEvent, track_id, place);
  bind_result<Counts>(module, "Counts")
      .def_prop_ro("objects", by_class(&Counts::objects))
      .DARKLING_READ_ONLY(Counts, lines, zones);
}

void bind_evaluation(nb::module_& module) {
  bind_result<OperatingPoint>(module, "OperatingPoint",
                              "What a detector does when it keeps the scores above a threshold, at an IoU of 0.5.")
      .DARKLING_READ_ONLY(OperatingPoint, threshold, precision, recall, f1);
  bind_result<Uncertainty>(module, "Uncertainty", "Where a metric would lie, 19 times in 20, on other such pictures.")
      .DARKLING_READ_ONLY(Uncertainty, key, low, high);
  bind_scored<ClassMetrics>(module, "ClassMetrics", "The metrics of one class.")
      .def_prop_ro("name", [](const ClassMetrics& self) { return to_text(self.name); })
      .def_ro("count", &ClassMetrics::count);
  bind_scored<Evaluation>(module, "Evaluation", "How well a model does. `metrics` has every figure by name.")
      .def_prop_ro("weights", [](const Evaluation& self) { return or_none(self.weights); })
      .DARKLING_READ_ONLY(Evaluation, samples, loss, classes, thresholds, recommended, at_threshold,
                          is_threshold_fitted, uncertainty);
}

void bind_runs(nb::module_& module) {
  using Trained = InFolder<TrainResult>;
  using Quantized = InFolder<QuantizeResult>;
  bind_result<Progress>(module, "Progress")
      .DARKLING_READ_ONLY(Progress, step, last_step, loss, learning_rate, validation);
  bind_result<Trained>(module, "TrainResult")
      .DARKLING_READ_ONLY(Trained, folder, step, finished, seconds, validation, backbone, missed_backbone);
  bind_result<ModelFigures>(module, "ModelFigures").DARKLING_READ_ONLY(ModelFigures, bytes, milliseconds, evaluation);
  bind_result<Quantized>(module, "QuantizeResult")
      .DARKLING_READ_ONLY(Quantized, folder, before, after, int8_layers, sensitive_layers, calibration_samples,
                          output_error);
}

}  // namespace

void bind_results(nb::module_& module) {
  bind_mask(module);
  bind_detection(module);
  bind_counts(module);
  bind_evaluation(module);
  bind_runs(module);
}

}  // namespace darkling::python
