#include "distributed/agreement.hpp"

#include "base/fingerprint.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

void require_same(Communicator& communicator, std::string_view what, const std::string& own) {
  const std::vector<std::string> all = communicator.gather(own);
  const auto odd = std::ranges::find_if(all, [&](const std::string& one) { return one != all.front(); });
  if (odd != all.end()) {
    fail("the ranks disagree on {}: rank 0 has {}, and rank {} has {}; give every rank the same", what, all.front(),
         odd - all.begin(), *odd);
  }
}

}  // namespace

void require_same_request(Communicator& communicator, const Backend& backend, const TrainOptions& options) {
  if (communicator.size() == 1) return;
  require_same(communicator, "the version of Darkling", DARKLING_VERSION);
  require_same(communicator, "the kind of device", backend.name().substr(0, backend.name().find(':')));
  require_same(communicator, "the options",
               fmt::format("(steps {}, epochs {}, minutes {}, early stop {}, shuffle {}, skip faulty {}, validate {})",
                           options.steps ? std::to_string(*options.steps) : "all", options.epochs.value_or(0),
                           options.minutes.value_or(0), options.early_stop.value_or(0), options.shuffle,
                           options.skip_faulty, options.validate));
  // Only rank 0 need be able to see the cfg, but those that do should see the same.
  std::string first = is_file(options.cfg) ? decode_text(read_file(options.cfg), options.cfg) : "";
  const std::string own = first;
  communicator.broadcast_array(first);
  const std::string& text = own.empty() ? first : own;
  require_same(communicator, "the cfg",
               fmt::format("{} bytes with the checksum {:016x}", text.size(), fingerprint_of(text)));
}

void require_same_data(Communicator& communicator, const Dataset& dataset) {
  if (communicator.size() == 1) return;
  Packer packer;
  const auto add_values = [&](const auto& values) {
    packer(fingerprint_of({reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()}));
  };
  for (const Split* split : {&dataset.training, &dataset.validation}) {
    for (const Example& example : split->examples) {
      add_values(path_text(std::filesystem::path(example.file).filename()));
      packer(example.class_id);
      for (const Instance& label : example.instances) {
        packer(label.class_id);
        packer(label.box);
        packer(label.outline);
        packer(label.keypoints);
      }
    }
  }
  add_values(dataset.inputs.values);
  add_values(dataset.targets.values);
  add_values(dataset.text);
  require_same(communicator, "the data",
               fmt::format("{} + {} samples with the checksum {:016x}", dataset.training.size(),
                           dataset.validation.size(), fingerprint_of(packer.bytes)));
}

}  // namespace darkling
