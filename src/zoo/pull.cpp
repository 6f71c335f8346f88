// Fetches a published model.
#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/weights.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "platform/whole_files.hpp"
#include "zoo/catalogue.hpp"
#include "zoo/download.hpp"
#include "zoo/hub.hpp"

namespace darkling {
namespace {

namespace fs = std::filesystem;

std::string file_name(const std::string& address) { return address.substr(address.rfind('/') + 1); }

std::string fetch_text(const std::string& address, const fs::path& folder) {
  constexpr Index kLongestText = 16 << 20;
  const fs::path part = folder / "text.part";
  fs::remove(part);
  download({mirrored(address)}, part, kLongestText);
  std::string text = read_text(part);
  fs::remove(part);
  if (trim(text).starts_with('<'))
    fail("{}: gives a web page in place of the file; try again later", mirrored(address));
  return text;
}

void fetch_weights(const CatalogueEntry& entry, const Network& network, const fs::path& file,
                   const PullOptions& options) {
  constexpr Index kOldHeaderBytes = 16;
  Index bytes = 0;
  for (const ParameterTensor& tensor : network.graph.parameters()) {
    if (entry.layers == 0 || tensor.layer < entry.layers) bytes += tensor.size * Index{sizeof(float)};
  }
  log_info(options.on_message, "fetching {} ({})", mirrored(entry.weights), describe_bytes(bytes));
  fetch_verified({mirrored(entry.weights)}, file, bytes + kWeightsHeaderBytes, options, [&](const fs::path& part) {
    read_samples_seen(part, network);  // Names web pages and the like.
    if (const auto size = static_cast<Index>(fs::file_size(part));
        size != bytes + kWeightsHeaderBytes && size != bytes + kOldHeaderBytes)
      fail("it has {} bytes, but its cfg needs {}", size, bytes + kWeightsHeaderBytes);
    require_digest(part, entry.digests);
  });
}

/// A file gets its final name in `folder` only once it has been verified.
ModelFiles pull_into(const fs::path& folder, const CatalogueEntry& entry, const PullOptions& options) {
  ModelFiles files = {folder / file_name(entry.cfg), folder / file_name(entry.weights), folder / "classes.names"};
  const auto is_whole = [&] { return is_file(files.cfg) && is_file(files.weights) && is_file(files.names); };
  if (is_whole()) return files;

  make_folder(folder);
  const FolderLock lock(folder);
  if (is_whole()) return files;

  for (const std::string& address : entry.attachments)
    write_file(folder / file_name(address), fetch_text(address, folder));
  const Network network = build_network(parse_cfg(fetch_text(entry.cfg, folder), files.cfg));
  write_file(files.cfg, format_cfg(network));

  const std::string listed = fetch_text(entry.names, folder);
  const std::vector<Line> lines = split_lines(listed);
  if (std::ssize(lines) < network.classes())
    fail("{}: has {} names, but {} are needed", mirrored(entry.names), lines.size(), network.classes());
  std::string names;
  for (const Line& line : std::span(lines).first(network.classes())) names.append(line.text) += '\n';
  write_file(files.names, names);

  if (!is_file(files.weights)) fetch_weights(entry, network, files.weights, options);
  return files;
}

}  // namespace

std::vector<std::string> catalogue_names() {
  std::vector<std::string> names;
  for (const CatalogueEntry& entry : catalogue()) names.push_back(entry.name);
  for (const Backbone& backbone : all_backbones()) names.emplace_back(backbone.name);
  return names;
}

ModelFiles pull(std::string_view name, const PullOptions& options) {
  if (const Backbone* backbone = find_backbone(name)) return pull_backbone(*backbone, options);
  const std::vector<CatalogueEntry> entries = catalogue();
  const auto entry = std::ranges::find(entries, name, &CatalogueEntry::name);
  if (entry == entries.end())
    fail("there is no published model {}; there are: {}", excerpt(name), join(catalogue_names(), ", "));
  try {
    return pull_into(model_folder(entry->name), *entry, options);
  } catch (const fs::filesystem_error& error) {
    fail("{}: {}", error.path1(), error.code().message());
  }
}

}  // namespace darkling
