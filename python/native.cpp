// The module: models, training and files. The package beside this gives them keyword arguments.
#include "pictures.hpp"

namespace darkling::python {
namespace {

using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using OnBytes = Callback<std::int64_t, std::int64_t>;

/// Calls run(tensor), and gives the tensors of the map that it returns as arrays.
auto run_on_array(const Floats& array, const auto& run) {
  const Tensor input = {{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                        {array.data(), array.data() + array.size()}};
  auto tensors = without_gil([&] { return run(input); });
  Dict<typename decltype(tensors)::key_type, nb::ndarray<nb::numpy, float>> outputs;
  for (auto& [key, tensor] : tensors)
    outputs[nb::cast(key)] = to_array<float>(std::move(tensor.values), {tensor.shape.begin(), tensor.shape.end()});
  return outputs;
}

void bind_model(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def(nb::init<std::string_view, int, Precision>(), ReleaseGil())
      .def("name", &Device::name)
      .def("precision", &Device::precision);
  nb::class_<Classification>(module, "Classification").DARKLING_READ_ONLY(Classification, class_id, score);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const ModelFiles& files, const LoadOptions& options) { return Model(files, with_logging(options)); },
          ReleaseGil())
      .def("task", &Model::task)
      .def("input_size", &Model::input_size)
      .def("input_channels", &Model::input_channels)
      .def("batch_size", &Model::batch_size)
      .def("threshold", &Model::threshold)
      .def("value_range", &Model::value_range)
      .def("class_id", &Model::class_id)
      .def("class_names",
           [](const Model& model) {
             nb::typed<nb::list, nb::str> names;
             for (const std::string& name : model.class_names()) names.append(to_text(name));
             return names;
           })
      .def("detect",
           [](const Model& model, const std::vector<Picture>& pictures, bool bgr, const RangeFinder& find_range,
              const OwningDetectOptions& options) {
             return with_views(
                 pictures, bgr, model.input_channels(), find_range,
                 [&](std::span<const ImageView> views) { return model.detect_batch(views, with_logging(options)); });
           })
      .def("classify",
           [](const Model& model, const std::vector<Picture>& pictures, bool bgr, const RangeFinder& find_range,
              int top) {
             return with_views(pictures, bgr, model.input_channels(), find_range,
                               [&](std::span<const ImageView> views) { return model.classify_batch(views, top); });
           })
      .def("run",
           [](const Model& model, const Floats& array, bool sequence) {
             return run_on_array(
                 array, [&](const Tensor& input) { return sequence ? model.run_sequence(input) : model.run(input); });
           })
      .def("infer",
           [](const Model& model, const Floats& array) {
             return run_on_array(array, [&](const Tensor& input) { return model.infer(input); });
           })
      .def("generate",
           [](const Model& model, const GenerateOptions& options) {
             return to_text(without_gil([&] { return model.generate(options); }));
           })
      .def(
          "evaluate",
          [](const Model& model, const DataPaths& data, const EvaluateOptions& options) {
            return model.evaluate(data, with_logging(options));
          },
          ReleaseGil())
      .def(
          "review",
          [](const Model& model, const DataPaths& data, const ReviewOptions& options) {
            return model.review(data, with_logging(options));
          },
          ReleaseGil())
      .def("export", &Model::export_onnx, ReleaseGil());
  module.def(
      "compare",
      [](const std::vector<Model>& models, const DataPaths& data, const EvaluateOptions& options) {
        return compare(models, data, with_logging(options));
      },
      ReleaseGil());
}

void bind_long_calls(nb::module_& module) {
  module.def("train", [](TrainOptions options, const Callback<Progress>& on_progress, const OnBytes& on_download) {
    Interruption interruption;
    options.on_progress = interruption.forward_to(on_progress);
    options.on_download = interruption.forward_to(on_download);
    return InFolder<TrainResult>{interruption.run([&] { return train(with_logging(options)); }), options.out};
  });
  module.def("quantize", [](const ModelFiles& files, QuantizeOptions options, const LoadOptions& loading,
                            const Callback<std::string, std::int64_t, std::int64_t>& on_progress) {
    Interruption interruption;
    options.on_progress = interruption.forward_to(on_progress);
    return InFolder<QuantizeResult>{interruption.run([&] { return quantize(files, options, with_logging(loading)); }),
                                    options.out};
  });
  module.def("pull", [](const std::string& name, const OnBytes& on_progress) {
    Interruption interruption;
    return interruption.run([&] { return pull(name, {interruption.forward_to(on_progress), log_message}); });
  });
  module.def("find_model", [](const Path& model, const Path& weights, const OnBytes& on_progress) {
    Interruption interruption;
    return interruption.run([&] {
      return find_model(model, weights, {interruption.forward_to(on_progress), log_message});
    });
  });
  module.def("is_published", [](const Path& model) { return model_form(model) == ModelForm::published; });
  module.def("import_onnx", import_onnx, ReleaseGil());
  module.def("catalogue", catalogue_names);
  module.def(
      "convert", [](const ConvertOptions& options) { return convert(with_logging(options)); }, ReleaseGil());
}

void bind_pictures(nb::module_& module) {
  // What gives pixels also says whether they were scaled from more than 8 bits.
  module.def("load_image", [](const Path& path) {
    Image image = without_gil([&] { return load_image(path); });
    const bool is_scaled = image.deep != nullptr;
    return std::pair(to_array(std::move(image)), is_scaled);
  });
  module.def("shared_range", [](const Picture& first, const std::vector<Picture>& others) {
    const nb::gil_scoped_release release;
    return shared_range(Image(to_image(first, false, 3)), others.size(),
                        [&](std::size_t i) { return to_image(others[i], false, 3); });
  });
  module.def("save_image", [](const Path& path, const Pixels& pixels, const std::vector<Path>& inputs) {
    without_gil([&] { save_image(OutputFile(path, {inputs, true}).prepare(), to_image(pixels, false, 3)); });
  });
  module.def("encode_jpeg", [](const Pixels& pixels, int quality) {
    const std::string bytes = without_gil([&] { return encode_jpeg(to_image(pixels, false, 3), quality); });
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("draw", [](const Picture& picture, bool bgr, const std::vector<DetectedObject>& objects,
                        const DrawOptions& options) {
    return to_array(without_gil([&] { return draw_detections(to_image(picture, bgr, 3), objects, options); }));
  });
  module.def("crop", [](const Picture& picture, const std::vector<DetectedObject>& objects) {
    ImageView view = without_gil([&] { return to_view(picture, false, 3); });
    const bool is_scaled = std::exchange(view.deep, nullptr) != nullptr;
    nb::typed<nb::list, OwnedPixels> crops;
    for (const DetectedObject& object : objects) crops.append(to_array(crop(view, object.box)));
    return std::pair(crops, is_scaled);
  });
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
  bind_options(module);
  bind_results(module);
  bind_model(module);
  bind_long_calls(module);
  bind_pictures(module);
  bind_deployment(module);
}

}  // namespace
}  // namespace darkling::python

NB_MODULE(_native, module) { darkling::python::bind(module); }  // NOLINT: the macro is nanobind's.
