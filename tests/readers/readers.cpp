#include "readers/readers.hpp"

#include <fstream>

#include "base/text.hpp"
#include "darkling/inspect.hpp"
#include "data/fingerprint.hpp"
#include "data/importers/archive.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/coco.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "data/provenance.hpp"
#include "formats/arrays/safetensors.hpp"
#include "formats/darknet/class_files.hpp"
#include "formats/darknet/weights.hpp"
#include "formats/int8/int8_file.hpp"
#include "geometry/mask.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"
#include "tasks/onnx_export.hpp"
#include "tasks/registry.hpp"
#include "train/checkpoint.hpp"

namespace darkling::test {
namespace {

constexpr const char* kSampleCfg =
    "[net]\nwidth=16\nheight=16\nchannels=3\npolicy=steps\nsteps=1,2\nscales=.1,.1\n"
    "[convolutional]\nbatch_normalize=1\nfilters=4\nsize=3\nstride=2\npad=1\ndilation=1\ngroups=1\nactivation=mish\n"
    "[maxpool]\nsize=2\nstride=2\npadding=1\n[upsample]\nstride=2\n[shortcut]\nfrom=0\n[route]\nlayers=-1,0\ngroups="
    "2\ngroup_id=1\n"
    "[dropout]\n[avgpool]\n[scale_channels]\nfrom=0\n[crop]\ncrop_width=4\ncrop_height=4\n[connected]\noutput=3\n["
    "softmax]\n[cost]\n"
    "[route]\nlayers=0\n[conv]\nfilters=6\n[yolo]\nmask=1\nnum=2\nanchors=1,2,3,4\nclasses=1\n";

constexpr const char* kRarerLayersCfg =
    "[net]\nwidth=4\nheight=4\nchannels=4\ntime_steps=2\n[conv]\nfilters=4\nsize=3\npad=1\nxnor=1\nbin_output="
    "1\nantialiasing=1\n[conv]\nfilters=4\nsize=3\npad=1\nshare_index=0\n"
    "[shortcut]\nfrom=0\nweights_type=per_channel\nweights_normalization=relu\n[reorg]\nstride=2\n[reorg3d]\nstride="
    "2\nreverse=1\n[deconv]\nfilters=4\nsize=2\nstride=2\n"
    "[maxpool]\nmaxpool_depth=1\nout_channels=3\n[local_avg]\nsize=2\nstride=2\n[lrn]\nsize=3\n[l2norm]\n[batchnorm]\n["
    "local]\nsize=3\nstride=2\n[implicit]\nfilters=2\natoms=2\n"
    "[crnn]\npad=1\n[conv_lstm]\npad=1\npeephole=1\n[rnn]\n[gru]\n[lstm]\noutput=6\n[reorg]\nextra=1\n[detection]"
    "\ncoords=4\nside=1\nclasses=2\n";

/// What is accepted must also plan, and run if it is small.
void read_and_run_cfg(const std::filesystem::path& file) {
  const LoadOptions options = {Device("cpu", 1)};
  std::vector<std::string> faults;
  if (!check_cfg(file, {}, faults)) fail("{}", faults.at(0));
  const NetworkInfo info = describe(file, options);
  if (info.operations < 1e6 && info.inference_bytes < 200'000) bench({file}, {.seconds = 0}, options);
}

/// What is accepted must also run, and be decoded, if it is small.
void read_and_run_onnx(const std::filesystem::path& file) {
  const LoadOptions options = {Device("cpu", 1)};
  const NetworkInfo info = describe(file, options);
  if (info.operations > 1e7 || info.inference_bytes > 2'000'000) return;
  bench({file, file}, {.seconds = 0}, options);
  if (!info.family.empty()) Model({file, file}, options).detect_objects(allocate_image(9, 7, 3), {.threshold = 0});
}

std::string sample_export(const char* cfg, const ExportOptions& options) {
  Network network = build_network(parse_cfg(cfg, "net.cfg"));
  network.class_names = {"a"};
  return onnx::export_network(network, untrained_parameters(network.graph), options);
}

void read_data(const std::filesystem::path& file) {
  Findings findings;
  open_dataset(file, {}, findings);
}

/// A path in fuzzed text may be any folder on the machine, which must not be walked.
void read_local_data(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  if (text.find_first_of("/\\") != std::string::npos || text.find("..") != std::string::npos) fail("leaves the folder");
  read_data(file);
}

template <const ManifestFormat& format>
void read_and_draw_manifest(const std::filesystem::path& file) {
  Findings findings;
  const PictureLocator one_for_all = [&](std::span<Example> examples) {
    for (Example& example : examples) example.file = path_text(file.parent_path() / "mask.png");
  };
  format.probe(file, read_file(file));
  const Dataset dataset = format.read(file, one_for_all, {}, findings);
  findings.raise({});
  dataset.for_each_example([](const Example& example) {
    for (const Instance& label : example.instances) {
      const Mask mask = rasterise(label.outline, {40, 30});
      ensure(rasterise(trace(mask), mask.picture).runs == mask.runs, "a traced mask is the same mask");
    }
  });
}

template <const LabelImporter& format>
void read_label_file(const std::filesystem::path& file) {
  Findings findings;
  Example example = {.labelled_size = {40, 30}};
  Dataset dataset;
  format.probe(read_file(file));
  format.read(std::array{LabelFile{&example, path_text(file)}}, dataset, {}, findings);
  findings.raise({});
}

void read_zip(const std::filesystem::path& file) {
  const std::filesystem::path folder = file.parent_path() / "unpacked";
  std::filesystem::remove_all(folder);
  unpack_zip(file, folder);
}

void read_masks_by_legend(const std::filesystem::path& legend) {
  read_label_file<kMaskLabels>(legend.parent_path() / "mask.png");
}

void read_sound_labels(const std::filesystem::path& file) {
  Findings findings;
  KeypointLayout keypoints;
  for (const Instance& one : parse_labels(read_text(file), file, 3, keypoints, findings)) {
    const CentredBox& box = one.box;
    ensure(one.class_id >= 0 && one.class_id < 3 && box.area() > 0 && box.left() > -1e-6f && box.bottom() < 1.000001f,
           "accepted boxes are sound");
  }
  findings.raise({});
}

}  // namespace

std::vector<Reader> all_readers(const std::filesystem::path& folder) {
  using Path = const std::filesystem::path&;
  const Network network = build_network(parse_cfg(kSampleCfg, "net.cfg"));
  write_weights(folder / "weights", network, initial_parameters(network.graph, Random(0)), 0);
  write_checkpoint(folder / "checkpoint", {{.step = 1, .micro_batch_size = 1}, {{{1, 1}}, {{}}}, {{{1, 2, 3}}}});
  const ValueId last = quantizable_layers(network.graph).rbegin()->second;
  QuantizedFilters filters = quantize_filters(std::vector<float>(24, 1), 6, 1);
  write_int8_file(folder / "int8",
                  with_quantization(network.graph, untrained_parameters(network.graph),
                                    {{network.graph[last].layer, std::make_shared<QuantizedFilters>(filters)}}));
  save_npy(folder / "npy", {{2, 3}, {1, 2, 3, 4, 5, 6}});
  Image mask = allocate_image(8, 6, 3);
  paste(Image{2, 1, 3, {255, 0, 0, 255, 0, 0}}, mask, 2, 2);
  for (const std::filesystem::path& place : {folder, folder / "legend"}) {
    make_folder(place);
    save_image(place / "mask.png", mask);
  }
  write_file(folder / "a.png", "");
  write_file(folder / "a.txt", "0 .5 .5 .1 .1");
  write_file(folder / "a.list", "a.png");
  write_file(folder / "a.names", "a\nb");
  std::vector<Reader> readers = {
      {"cfg", kSampleCfg, read_and_run_cfg},
      {"cfg-rarer", kRarerLayersCfg, read_and_run_cfg},
      {"cfg-boxes",
       "[net]\nwidth=8\nheight=8\nchannels=3\nadamw=1\nfreeze=1\n[conv]\nfilters=5\n[maxpool]\nstride=2\n[boxes]"
       "\nlayers=0,1\nclasses=1\ntop_k=3\n",
       read_and_run_cfg},
      {"cfg-masks",
       "[net]\nwidth=8\nheight=8\nchannels=3\n[conv]\nfilters=2\n[conv]\nfilters=13\n[masks]\nlayers=1\nprototypes="
       "0\nturn=1\n",
       read_and_run_cfg},
      {"cfg-keypoints",
       "[net]\nwidth=8\nheight=8\nchannels=3\n[conv]\nfilters=11\n[keypoints]\nlayers=0\nkeypoints=2\nsigmas=.1,."
       "2\nflip_idx=1,0\n",
       read_and_run_cfg},
      {"tree", "a -1\nb -1\nc 0\nd 0\ne 2\n",
       [](Path file) {
         const Tree tree = read_tree(file);
         ensure(tree.descend(tree.leaf_scores(tree.spread_truth(std::vector<float>(tree.size(), 1))), 0) >= 0,
                "a class is found");
       }},
      {"map", "2\n0\n", [](Path file) { read_class_map(file, 3); }},
      {"weights", read_file(folder / "weights"),
       [network](Path file) {
         std::vector<float> parameters(network.graph.parameter_count());
         read_starting_weights(file, network, parameters);
         read_weights(file, network);
       }},
      {"int8", read_file(folder / "int8"), [network](Path file) { read_weights(file, network); }, "input.int8"},
      {"checkpoint", read_file(folder / "checkpoint"), read_checkpoint},
      {"npy", read_file(folder / "npy"), load_npy},
      {"safetensors",
       std::string("\x36\0\0\0\0\0\0\0", 8) + R"({"t":{"dtype":"F16","shape":[2],"data_offsets":[0,4]}}abcd)",
       [](Path file) { Safetensors(file).read("t"); }},
      {"voc",
       "<annotation><size><width>9</width><height>9</height></size><object><name>a</name><bndbox><xmin>1</"
       "xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox><polygon><x1>1</x1><y1>1</y1><x2>5</x2><y2>1</"
       "y2><x3>5</x3><y3>5</y3></polygon></object></annotation>",
       read_label_file<kVocLabels>, "input.xml"},
      {"idx", {0, 0, 8, 2, 0, 0, 0, 1, 0, 0, 0, 2, 7, 9}, read_idx},
      {"pnm", "3\n# c\n2 1 255\n1 2 3 4 5 6", [](Path file) { decode_picture("P" + read_file(file), 3); }},
      {"labels", "0 0.5 0.5 0.25 0.25\r\n2.0;0,1;0,1;2e-1;0,2\n1 .1 .1 .5 .1 .3 .4\n0 .5 .5 .2 .2 .4 .4 2\n",
       read_sound_labels},
      {"lists", "a.png\n\"a.png\"\n",
       [](Path file) { ensure(read_list(file).size() <= read_names(file).size(), "a line is one entry"); }},
      {"data", "classes=2\ntrain=a.list\nvalid = a.list # c\nnames=a.names\n#labels=a.names\n", read_local_data,
       "input.data"},
      {"yaml", "path: .\ntrain: [a.list]\nval: a.list\nnames:\n  0: a\n  1: b\n", read_local_data, "input.yaml"},
      {"coco",
       R"({"images":[{"id":1,"file_name":"a","width":4,"height":3}],"categories":[{"id":2,"name":"c","keypoints":["left","right"]}],"annotations":[)"
       R"({"image_id":1,"category_id":2,"bbox":[1,1,2,2],"segmentation":[[1,1,3,1,2,3]],"keypoints":[1,1,2,0,0,0],"area":2},)"
       R"({"image_id":1,"category_id":2,"iscrowd":1,"segmentation":{"size":[3,4],"counts":"417"}}]})",
       read_and_draw_manifest<kCocoManifest>},
      {"cvat",
       R"(<annotations><meta><labels><label><name>p</name><parent>s</parent></label></labels></meta>)"
       R"(<image name="a" width="9" height="9"><box label="a" xtl="1" ytl="1" xbr="5" ybr="6" rotation="9" group_id="1"/>)"
       R"(<mask label="b" rle="1, 2, 1" left="1" top="1" width="2" height="2"/><polygon label="a" points="1,1;5,1;3,4"/>)"
       R"(<skeleton label="s" group_id="1"><points label="p" points="2,2"/></skeleton></image></annotations>)",
       read_and_draw_manifest<kCvatManifest>},
      {"label-studio",
       R"([{"data":{"image":"a%20b.png"},"annotations":[{"result":[{"id":"r","original_width":1,"original_height":1,)"
       R"("value":{"x":1,"y":2,"width":30,"height":40,"rotation":9,"rectanglelabels":["a"]}},)"
       R"({"value":{"rle":[0,0,0,4,57,27,252,127,224],"brushlabels":["b"]}},{"value":{"points":[[1,1],[50,1],[3,40]]}}]}]}])",
       read_and_draw_manifest<kLabelStudioManifest>},
      {"via",
       R"({"a":{"filename":"a","regions":[{"region_attributes":{"class":{"a":true}},"shape_attributes":{"name":"polygon",)"
       R"("all_points_x":[1,5,3],"all_points_y":[1,1,4]}},{"region_attributes":{"class":"b"},"shape_attributes":{"name":"circle","cx":4,"cy":4,"r":2}}]}})",
       read_and_draw_manifest<kViaManifest>},
      {"csv", "filename,width,height,class,xmin,ymin,xmax,ymax\r\na.png,9,9,\"a, \"\"b\"\"\",1,1,5,6\nb.png,,,,,,,\n",
       read_and_draw_manifest<kCsvManifest>},
      {"dota", "gsd:0.1\n1 1 9 2 8 7 0 6 small ship 1\n", read_label_file<kDotaLabels>},
      {"mask", read_file(folder / "mask.png"), read_label_file<kMaskLabels>},
      {"legend", "# label:color_rgb\nbackground:0,0,0::\ncat:255,0,0::\n", read_masks_by_legend, "legend/labelmap.txt"},
      {"zip", read_file(std::filesystem::path(DARKLING_FIXTURES) / "set.zip"), read_zip},
      {"provenance",
       "darkling-provenance 1\nvalidated 0123456789abcdef\ntrained 1123456789abcdef" +
           fmt::format("{0}{0}{0}{0}\n", " 00000000ffffffff"),
       [](Path file) { Provenance::parse(read_text(file), file).text(); }},
      {"labelme",
       R"({"imageWidth":9,"imageHeight":9,"shapes":[{"label":"a","points":[[1,1],[5,1],[3,4]],"group_id":1},)"
       R"({"label":"b","shape_type":"circle","points":[[4,4],[5,5]]},{"label":"p","shape_type":"point","points":[[2,2]],"group_id":1}]})",
       read_label_file<kLabelmeLabels>},
      {"notes", R"({"categories":[{"id":0,"name":"a"},{"id":1,"name":"b"}]})",
       [](Path file) {
         Dataset dataset;
         use_names(dataset, file);
       },
       "input.json"},
      {"onnx",
       sample_export("[net]\nwidth=8\nheight=8\nchannels=3\n[conv]\nfilters=2\nstride=2\nactivation=swish\n[conv]"
                     "\nfilters=13\n[masks]\nlayers=1\nprototypes=0\n",
                     {.nms = 0.5f}),
       read_and_run_onnx, "input.onnx"},
      {"onnx-blocks", read_file(std::filesystem::path(DARKLING_FIXTURES) / "blocks.onnx"), read_and_run_onnx,
       "input.onnx"},
      {"fingerprint", "1\n2\n3\n", [](Path file) { DataFingerprint::of_run(file.parent_path()); }, "data.fingerprint"},
  };
  for (const char* name : {"progressive.jpg", "16-bit-interlaced.png", "16-bit.tiff", "alpha.webp", "palette.bmp",
                           "interlaced.gif", "plain.heic", "plain.avif"}) {
    const std::filesystem::path sample = std::filesystem::path(DARKLING_FIXTURES) / "pictures" / name;
    readers.push_back({extension_of(sample).substr(1), read_file(sample), [](Path file) { load_image(file); }});
  }
  return readers;
}

bool feed(const Reader& reader, const std::filesystem::path& folder, std::string_view bytes) {
  const std::filesystem::path file = folder / reader.file_name;
  // Truncating a file in place makes ext4 flush it.
  std::filesystem::remove(file);
  std::ofstream(file, std::ios::binary) << bytes;
  try {
    reader.read(file);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace darkling::test

// libheif 1.15 does not free its decoder's input when an AVIF turns out to be damaged.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() { return "leak:libdav1d"; }
