// The library's enums and structs of options, under their own names.
#include "bindings.hpp"

namespace darkling::python {
namespace {

template <class Struct>
nb::class_<Struct> bind_struct(nb::module_& module, const char* name) {
  return nb::class_<Struct>(module, name).def(nb::init<>());
}

}  // namespace

void bind_options(nb::module_& module) {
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
  nb::enum_<ImportFit>(module, "ImportFit")
      .value("stretch", ImportFit::stretch)
      .value("letterbox", ImportFit::letterbox)
      .value("letterbox_top_left", ImportFit::letterbox_top_left)
      .value("centre_crop", ImportFit::centre_crop);
  nb::enum_<ColourOrder>(module, "ColourOrder").value("rgb", ColourOrder::rgb).value("bgr", ColourOrder::bgr);
  nb::enum_<DataSplit>(module, "Split")
      .value("val", DataSplit::validation)
      .value("test", DataSplit::test)
      .value("train", DataSplit::training);
  nb::enum_<LabelFormat>(module, "Format")
      .value("yolo", LabelFormat::yolo)
      .value("coco", LabelFormat::coco)
      .value("voc", LabelFormat::voc);
  nb::enum_<Colouring>(module, "Colouring")
      .value("automatic", Colouring::automatic)
      .value("by_class", Colouring::by_class)
      .value("by_object", Colouring::by_object);
  nb::enum_<TaskKind>(module, "Task")
      .value("classes", TaskKind::classes)
      .value("boxes", TaskKind::boxes)
      .value("masks", TaskKind::masks)
      .value("rotated", TaskKind::rotated)
      .value("keypoints", TaskKind::keypoints);

  bind_struct<ModelFiles>(module, "ModelFiles").DARKLING_READ_WRITE(ModelFiles, cfg, weights, names);
  bind_struct<LoadOptions>(module, "LoadOptions").DARKLING_READ_WRITE(LoadOptions, device, size);
  bind_struct<OwningDetectOptions>(module, "DetectOptions")
      .DARKLING_READ_WRITE(DetectOptions, threshold, nms, fit, tile, max_detections, nms_across_classes)
      .def_prop_rw(
          "classes", [](const OwningDetectOptions& self) { return self.class_ids; },
          [](OwningDetectOptions& self, std::vector<int> ids) { self.classes = self.class_ids = std::move(ids); });
  bind_struct<GenerateOptions>(module, "GenerateOptions")
      .DARKLING_READ_WRITE(GenerateOptions, prompt, length, temperature, seed);
  bind_struct<EvaluateOptions>(module, "EvaluateOptions").DARKLING_READ_WRITE(EvaluateOptions, split, threshold, coco);
  bind_struct<ReviewOptions>(module, "ReviewOptions").DARKLING_READ_WRITE(ReviewOptions, page, split, count, overwrite);
  bind_struct<ExportOptions>(module, "ExportOptions")
      .DARKLING_READ_WRITE(ExportOptions, raw, nms, threshold, batch, overwrite, single_output);
  bind_struct<ImportOptions>(module, "ImportOptions")
      .DARKLING_READ_WRITE(ImportOptions, out, family, fit, fill, channels, range, mean, deviation, size, names,
                           overwrite);
  bind_struct<TrainOptions>(module, "TrainOptions")
      .DARKLING_READ_WRITE(TrainOptions, data, out, cfg, weights, names, template_name, backbone, task, size,
                           keep_classes, steps, epochs, minutes, early_stop, batch, learning_rate, seed, augment,
                           skip_faulty, resume, overwrite, device, precision);
  bind_struct<QuantizeOptions>(module, "QuantizeOptions")
      .DARKLING_READ_WRITE(QuantizeOptions, data, out, max_loss, overwrite);
  bind_struct<ConvertOptions>(module, "ConvertOptions")
      .DARKLING_READ_WRITE(ConvertOptions, data, out, format, names, skip_faulty, task);
  bind_struct<VideoOptions>(module, "VideoOptions")
      .DARKLING_READ_WRITE(VideoOptions, timeout, reconnect, udp, camera_size, camera_rate);
  bind_struct<TrackOptions>(module, "TrackOptions").DARKLING_READ_WRITE(TrackOptions, track, lines, zones);
  bind_struct<ServeOptions>(module, "ServeOptions")
      .DARKLING_READ_WRITE(ServeOptions, host, port, api_key, threshold, nms, max_body_bytes, max_pixels, queue, open);
  bind_struct<LabellingOptions>(module, "LabellingOptions")
      .DARKLING_READ_WRITE(LabellingOptions, folder, model, task, port, out, backbone, learns, device, threads);
  bind_struct<DrawOptions>(module, "DrawOptions")
      .def_rw("colouring", &DrawOptions::colouring)
      .def("hide", &DrawOptions::hide);
  bind_struct<ResultOptions>(module, "ResultOptions")
      .DARKLING_READ_WRITE(ResultOptions, drawn, csv, events, drawing)
      .def_prop_rw(
          "overwrite", [](const ResultOptions& self) { return self.policy.overwrite; },
          [](ResultOptions& self, bool overwrite) { self.policy.overwrite = overwrite; });
}

}  // namespace darkling::python
