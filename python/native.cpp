// The public API in plain tuples and arrays. The Python files beside this give them names.
#include "conversions.hpp"

namespace darkling::python {
namespace {

nb::dict to_dict(const Metrics& metrics) {
  nb::dict values;
  for (const Metric& metric : metrics) values[metric.key.c_str()] = metric.value;
  return values;
}

nb::object to_tuple(const std::optional<Evaluation>& evaluation) {
  if (!evaluation) return nb::none();
  nb::list classes;
  for (const ClassMetrics& one : evaluation->classes)
    classes.append(nb::make_tuple(to_text(one.name), one.count, to_dict(one.metrics)));
  const auto point = [](const std::optional<OperatingPoint>& one) -> nb::object {
    if (!one) return nb::none();
    return nb::make_tuple(one->threshold, one->precision, one->recall, one->f1);
  };
  nb::list thresholds;
  for (const OperatingPoint& one : evaluation->thresholds) thresholds.append(point(one));
  return nb::make_tuple(evaluation->samples, to_dict(evaluation->metrics), evaluation->loss, classes,
                        to_text(evaluation->weights.native()), thresholds, point(evaluation->recommended),
                        point(evaluation->at_threshold));
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const std::tuple<Path, Path, Path>& files, const DeviceChoice& device, const Sides& size,
             const nb::callable& log) {
            const auto [cfg, weights, names] = files;
            return without_gil([&, all = ModelFiles{cfg, weights, names}] {
              const Device opened = open_device(device);
              return std::tuple(Model(all, {opened, to_size(size), to_handler(log)}), opened.name(),
                                opened.precision());
            });
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("facts",
           [](const Model& model) {
             nb::list names;
             for (const std::string& name : model.class_names()) names.append(to_text(name));
             return nb::make_tuple((model.task() != TaskKind::classes), model.input_size().width,
                                   model.input_size().height, model.input_channels(), names, model.task(),
                                   model.batch_size());
           })
      .def("detect",
           [](const Model& model, const std::vector<Picture>& pictures, bool bgr, float threshold, float nms, Fit fit,
              bool tile, const std::vector<int>& classes, int most, bool across) {
             const auto objects =
                 with_views(pictures, bgr, model.input_channels(), [&](std::span<const ImageView> views) {
                   return model.detect_batch(views, {.threshold = threshold,
                                                     .nms = nms,
                                                     .fit = fit,
                                                     .tile = tile,
                                                     .classes = classes,
                                                     .max_detections = most,
                                                     .nms_across_classes = across});
                 });
             std::vector<std::vector<Found>> all(objects.size());
             std::ranges::transform(objects, all.begin(), to_rows);
             return all;
           })
      .def("classify",
           [](const Model& model, const std::vector<Picture>& pictures, bool bgr, int top) {
             const auto classes =
                 with_views(pictures, bgr, model.input_channels(),
                            [&](std::span<const ImageView> views) { return model.classify_batch(views, top); });
             std::vector<std::vector<std::pair<int, float>>> all(classes.size());
             for (std::size_t i = 0; i < all.size(); ++i) {
               for (const Classification& one : classes[i]) all[i].emplace_back(one.class_id, one.score);
             }
             return all;
           })
      .def(
          "run",
          [](const Model& model, const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& array, bool sequence) {
            const Tensor input = {{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                                  {array.data(), array.data() + array.size()}};
            nb::dict outputs;
            for (auto& [layer, tensor] :
                 without_gil([&] { return sequence ? model.run_sequence(input) : model.run(input); }))
              outputs[nb::int_(layer)] = to_array(std::move(tensor.values), {tensor.shape.begin(), tensor.shape.end()});
            return outputs;
          })
      .def("infer",
           [](const Model& model, const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& array) {
             const Tensor input = {{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                                   {array.data(), array.data() + array.size()}};
             nb::dict outputs;
             for (auto& [name, tensor] : without_gil([&] { return model.infer(input); }))
               outputs[name.c_str()] = to_array(std::move(tensor.values), {tensor.shape.begin(), tensor.shape.end()});
             return outputs;
           })
      .def("class_id", [](const Model& model, const std::string& name) { return model.class_id(name); })
      .def("review",
           [](const Model& model, const Path& data, const Path& page, DataSplit split, int count, bool overwrite,
              const nb::callable& log) {
             const auto row = [](const Detection& one) { return to_found(DetectedObject{one}); };
             nb::list doubts;
             for (const auto& [kind, strength, picture, label, found] : without_gil([&] {
                    return model.review(data, {page, split, count, overwrite, to_handler(log)});
                  }))
               doubts.append(nb::make_tuple(to_text(issue_name(kind)), strength, Path(picture),
                                            label ? std::optional(row(*label)) : std::nullopt, row(found)));
             return doubts;
           })
      .def("generate",
           [](const Model& model, const std::string& prompt, int length, float temperature, std::uint64_t seed) {
             return to_text(without_gil([&] { return model.generate({prompt, length, temperature, seed}); }));
           })
      .def("evaluate",
           [](const Model& model, const Path& data, const Path& coco, DataSplit split, float threshold,
              const nb::callable& log) {
             return to_tuple(without_gil([&] {
               return model.evaluate(
                   data, {.split = split, .threshold = threshold, .coco = coco, .on_message = to_handler(log)});
             }));
           })
      .def(
          "export",
          [](const Model& model, const Path& path, bool raw, std::optional<float> nms, float threshold,
             std::optional<int> batch) { without_gil([&] {
                                           model.export_onnx(path, {raw, nms, threshold, batch});
                                         }); },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
}

void bind_training(nb::module_& module) {
  nb::class_<TrainOptions>(module, "TrainOptions")
      .def(nb::init<>())
      .def_rw("data", &TrainOptions::data)
      .def_rw("out", &TrainOptions::out)
      .def_rw("cfg", &TrainOptions::cfg)
      .def_rw("weights", &TrainOptions::weights)
      .def_rw("names", &TrainOptions::names)
      .def_rw("template_name", &TrainOptions::template_name)
      .def_rw("steps", &TrainOptions::steps, nb::for_setter(nb::arg().none()))
      .def_rw("epochs", &TrainOptions::epochs, nb::for_setter(nb::arg().none()))
      .def_rw("minutes", &TrainOptions::minutes, nb::for_setter(nb::arg().none()))
      .def_rw("batch", &TrainOptions::batch, nb::for_setter(nb::arg().none()))
      .def_rw("learning_rate", &TrainOptions::learning_rate, nb::for_setter(nb::arg().none()))
      .def_rw("early_stop", &TrainOptions::early_stop, nb::for_setter(nb::arg().none()))
      .def_rw("backbone", &TrainOptions::backbone)
      .def_rw("precision", &TrainOptions::precision, nb::for_setter(nb::arg().none()))
      .def_rw("task", &TrainOptions::task, nb::for_setter(nb::arg().none()))
      .def_rw("seed", &TrainOptions::seed)
      .def_rw("augment", &TrainOptions::augment)
      .def_rw("skip_faulty", &TrainOptions::skip_faulty)
      .def_rw("resume", &TrainOptions::resume)
      .def_rw("overwrite", &TrainOptions::overwrite);
  module.def(
      "train",
      [](TrainOptions options, const DeviceChoice& device, const Sides& size, const nb::callable& log,
         const nb::callable& report, const nb::callable& report_download) {
        Interruption interruption;
        options.on_download = [&](std::int64_t bytes, std::int64_t total) {
          return interruption.go_on([&] { return report_download(bytes, total); });
        };
        options.size = to_size(size);
        options.on_message = to_handler(log);
        options.on_progress = [&](const Progress& now) {
          return interruption.go_on(
              [&] { return report(now.step, now.last_step, now.loss, now.learning_rate, to_tuple(now.validation)); });
        };
        const TrainResult result = interruption.run([&] {
          options.device = open_device(device);
          return train(options);
        });
        return nb::make_tuple(result.step, result.finished, result.seconds, to_tuple(result.validation));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

void bind_quantizing(nb::module_& module) {
  module.def(
      "quantize",
      [](const std::tuple<Path, Path, Path>& files, const Path& data, const Path& out, std::optional<double> max_loss,
         bool overwrite, int threads, const Sides& size, const nb::callable& log, const nb::callable& report) {
        Interruption interruption;
        const auto go_on = [&](const std::string& stage, std::int64_t done, std::int64_t total) {
          return interruption.go_on([&] { return report(stage, done, total); });
        };
        const QuantizeResult result = interruption.run([&] {
          return quantize({std::get<0>(files), std::get<1>(files), std::get<2>(files)},
                          {data, out, max_loss, overwrite, go_on},
                          {Device("cpu", threads), to_size(size), to_handler(log)});
        });
        const auto figures = [](const ModelFigures& one) {
          return nb::make_tuple(one.bytes, one.milliseconds, to_tuple(one.evaluation));
        };
        return nb::make_tuple(figures(result.before), figures(result.after), result.int8_layers,
                              result.sensitive_layers, result.calibration_samples, result.output_error);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

void bind_files(nb::module_& module) {
  module.def("convert", [](const Path& data, const Path& out, LabelFormat format, const Path& names, bool skip_faulty,
                           const nb::callable& log) {
    const ConvertResult result = without_gil([&] {
      return convert({data, out, format, names, skip_faulty, to_handler(log)});
    });
    return std::pair(result.pictures, result.objects);
  });
  const auto to_paths = [](const ModelFiles& files) {
    return std::tuple(files.cfg, files.weights, files.names.empty() ? std::nullopt : std::optional(files.names));
  };
  module.def("files_of", [=](const Path& model) {
    const bool is_weights = model.extension() == ".weights" || model.extension() == ".int8";
    return to_paths(is_weights ? ModelFiles::for_weights(model) : ModelFiles::in_folder(model));
  });
  module.def("catalogue", catalogue_names);
  module.def("pull", [=](const std::string& name, const nb::callable& log, const nb::callable& report) {
    Interruption interruption;
    const auto go_on = [&](std::int64_t bytes, std::int64_t total) {
      return interruption.go_on([&] { return report(bytes, total); });
    };
    return to_paths(interruption.run([&] { return pull(name, {go_on, to_handler(log)}); }));
  });
  module.def("load_image", [](const Path& path) { return to_array(without_gil([&] { return load_image(path); })); });
  module.def("save_image", [](const Path& path, const Pixels& pixels) {
    without_gil([&] { save_image(path, to_image(pixels, false, 3)); });
  });
  module.def("encode_jpeg", [](const Pixels& pixels) {
    const std::string bytes = without_gil([&] { return encode_jpeg(to_image(pixels, false, 3), 90); });
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("draw", [](const Picture& picture, bool bgr, const Labelled& labelled) {
    const std::vector<DetectedObject> all = to_objects(labelled);
    return to_array(without_gil([&] { return draw_objects(to_image(picture, bgr, 3), all); }));
  });
  module.def("crop", [](const Picture& picture, const std::vector<std::tuple<float, float, float, float>>& boxes) {
    const ImageView view = without_gil([&] { return to_view(picture, false, 3); });
    nb::list crops;
    for (const auto& [left, top, width, height] : boxes) crops.append(to_array(crop(view, {left, top, width, height})));
    return crops;
  });
  module.def("coco_counts", [](const PackedMask& mask) { return to_mask(mask).coco_counts(); });
  module.def("outline", [](const PackedMask& mask) { return to_points(to_mask(mask).outline()); });
}

void bind(nb::module_& module) {
  module.attr("version") = to_text(version());
  module.attr("Error") =
      nb::steal(PyErr_NewExceptionWithDoc("darkling.Error", "A fault in the input or the machine.", nullptr, nullptr));
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(type), to_text(error.what()).ptr());
        }
      },
      nb::object(module.attr("Error")).release().ptr());
  nb::enum_<Precision>(module, "Precision")
      .value("fp32", Precision::fp32)
      .value("tf32", Precision::tf32)
      .value("fp16", Precision::fp16)
      .value("bf16", Precision::bf16)
      .value("auto", Precision::automatic);
  nb::enum_<Fit>(module, "Fit")
      .value("as_trained", Fit::as_trained)
      .value("stretch", Fit::stretch)
      .value("letterbox", Fit::letterbox);
  nb::enum_<DataSplit>(module, "Split")
      .value("val", DataSplit::validation)
      .value("test", DataSplit::test)
      .value("train", DataSplit::training);
  nb::enum_<LabelFormat>(module, "Format")
      .value("yolo", LabelFormat::yolo)
      .value("coco", LabelFormat::coco)
      .value("voc", LabelFormat::voc);
  nb::enum_<TaskKind>(module, "Task")
      .value("classes", TaskKind::classes)
      .value("boxes", TaskKind::boxes)
      .value("masks", TaskKind::masks)
      .value("rotated", TaskKind::rotated)
      .value("keypoints", TaskKind::keypoints);
  bind_model(module);
  bind_training(module);
  bind_quantizing(module);
  bind_files(module);
  bind_deployment(module);
}

}  // namespace
}  // namespace darkling::python

NB_MODULE(_native, module) { darkling::python::bind(module); }  // NOLINT: the macro is nanobind's.
