// import_onnx(): completes what the user says of a file, tries it, and writes it into a copy.
#include "darkling/import.hpp"

#include "base/text.hpp"
#include "formats/darknet/pytorch_files.hpp"
#include "model/run_files.hpp"
#include "platform/output.hpp"
#include "platform/whole_files.hpp"
#include "tasks/imported/metadata.hpp"
#include "tasks/imported/model.hpp"
#include "zoo/names.hpp"

namespace darkling {
namespace {

Preprocessing preprocessing_from(const ImportOptions& options, const std::optional<Preprocessing>& known, int channels,
                                 std::string_view family) {
  constexpr float kWhite = 255;
  const bool is_letterbox = options.fit == ImportFit::letterbox || options.fit == ImportFit::letterbox_top_left;
  std::vector<std::string> lacking;
  if (!known && !options.fit) lacking.emplace_back("--fit");
  if (!known && !options.channels && channels > 1) lacking.emplace_back("--channels");
  if (!known && !options.range) lacking.emplace_back("--range");
  if (is_letterbox && !options.fill && (!known || known->fit != Fitting::letterbox)) lacking.emplace_back("--fill");
  if (!lacking.empty())
    fail("the family {} does not settle the preprocessing, and it is never guessed; give {}, and any --mean and --std",
         family, join(lacking, ", "));
  if (known && options.range && *options.range != known->range && !known->mean.empty() &&
      (options.mean.empty() || options.deviation.empty()))
    fail("the mean and std of the family {} are for a range of {}; with another, give --mean and --std too", family,
         known->range);

  Preprocessing rule = known.value_or(Preprocessing{.align_corners = false});
  if (options.fit) {
    rule.fit = is_letterbox                        ? Fitting::letterbox
               : options.fit == ImportFit::stretch ? Fitting::stretch
                                                   : Fitting::centre_crop;
    rule.margins = options.fit == ImportFit::letterbox_top_left ? Margins::after : Margins::centred;
  }
  if (options.fill) rule.fill = *options.fill / kWhite;
  if (options.channels && std::exchange(rule.bgr, options.channels == ColourOrder::bgr) != rule.bgr) {
    std::ranges::reverse(rule.mean);
    std::ranges::reverse(rule.deviation);
  }
  rule.range = options.range.value_or(rule.range);
  for (const auto& [given, own] : {std::pair(&options.mean, &rule.mean), {&options.deviation, &rule.deviation}}) {
    if (!given->empty()) *own = given->size() == 1 ? std::vector(channels, given->front()) : *given;
  }
  imported::require_sound(rule, channels);
  // The commonest slip is to mix up the two scales that ImageNet's numbers are quoted in.
  if (!rule.mean.empty() && std::ranges::max(rule.mean) > rule.range)
    fail("the mean is {}, but white is only {}; give the mean and std in the same scale as --range",
         std::ranges::max(rule.mean), rule.range);
  if (rule.range == kWhite && !rule.mean.empty() && std::ranges::min(rule.mean) > 0 && std::ranges::max(rule.mean) < 1)
    fail("the mean is under 1, but white is 255; give --range 1, or the mean and std from 0 to 255");
  return rule;
}

}  // namespace

std::vector<std::string> import_families() {
  std::vector<std::string> names;
  for (const imported::Family& family : imported::all_families()) names.emplace_back(family.name);
  return names;
}

void import_onnx(const std::filesystem::path& file, const ImportOptions& options) {
  using namespace imported;
  OutputFolder output(options.out, {{file, options.names}, options.overwrite});
  if (is_folder(options.out)) {
    for (const std::filesystem::path& entry : list_folder(options.out)) {
      if (entry.filename() != run_file::kOnnx)
        fail("{}: holds {}, and the model needs a folder of its own; choose another", options.out, entry.filename());
      if (!options.overwrite)
        fail("{}: already holds a model; replace it with --overwrite, or choose another folder", options.out);
    }
  }
  refuse_pytorch_file(file);
  if (extension_of(file) != ".onnx") fail("{}: is no .onnx file", file);
  onnx::reader::File source = onnx::reader::read_file(file);
  if (source.input_shape.size() != 4)
    fail("{}: takes {}, which is no picture; `darkling run` gives it tensors", file,
         onnx::reader::text_of(source.input_shape));
  if (!options.size && !Notes(source).size() &&
      std::count(source.input_shape.begin() + 1, source.input_shape.end(), 0) > 0)
    fail("{}: leaves its size open; give the one that it was made for with --size", file);

  const Network found = open(source, {options.size}).network;
  const Adapter& adapter = *found.imported.value().adapter;
  if (options.family.empty() && adapter.family == nullptr) {
    std::string families;
    for (const Family& family : all_families()) families += fmt::format("\n  {}: {}", family.name, family.outputs);
    fail("{}: gives {}, and does not say what that means; name its family with --family:{}", file,
         text_of(adapter.output_shapes), families);
  }
  const Family& family = options.family.empty() ? *adapter.family : family_named(options.family);
  const Shape input = found.graph.input_shape();
  onnx::reader::Metadata notes = {
      {note::kFamily, std::string(family.name)},
      {note::kPreprocessing,
       describe(preprocessing_from(
                    options, &family == adapter.family ? std::optional(found.preprocessing) : family.preprocessing,
                    input.channels, family.name),
                input)},
      {note::kSize, fmt::format("[{}, {}]", input.height, input.width)}};
  if (!options.names.empty()) notes[note::kNames] = describe(read_model_names(options.names));
  for (const auto& [key, value] : notes) source.metadata[key] = value;
  open(source, {}).network.require_known_outputs();

  write_file(output.staging() / run_file::kOnnx, onnx::reader::copy_of_file(file, notes));
  output.commit();
}

}  // namespace darkling
