// Keeps outputs from replacing the files of a data set.
#include "darkling/output.hpp"
#include "data/dataset.hpp"

namespace darkling {

OutputPolicy policy_beside(const DataPaths& data, std::vector<std::filesystem::path> others, bool overwrite) {
  OutputPolicy policy = {data.with(std::move(others)), overwrite};
  // Without leave to overwrite, no file of the user's is replaced anyway.
  if (!overwrite) return policy;
  DataHints hints;
  hints.subsets.insert(Subset::test);
  hints.needs_labels = false;
  Findings ignored;  // The command itself reports them.
  ignored.attempt([&] {
    open_dataset(data, hints, ignored).for_each_example([&](const Example& example) {
      if (example.pack) return;
      policy.inputs.emplace_back(example.file);
      policy.inputs.push_back(std::filesystem::path(example.file).replace_extension(".json"));
    });
  });
  return policy;
}

}  // namespace darkling
