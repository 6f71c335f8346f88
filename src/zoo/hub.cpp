#include "zoo/hub.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/weights.hpp"
#include "model/coco_classes.hpp"
#include "platform/machine.hpp"
#include "zoo/hub_settings.hpp"
#include "zoo/timm.hpp"

namespace darkling {
namespace {

constexpr const char* kHubFile = "model.safetensors";

/// Under any commit, since it is known by its checksum.
std::optional<std::filesystem::path> find_in_hub_cache(const Backbone& backbone) {
  const auto snapshots = backbone.yolox ? std::nullopt : hub_snapshots(backbone.origin);
  if (!snapshots || !is_folder(*snapshots)) return std::nullopt;
  for (const std::filesystem::path& snapshot : list_folder(*snapshots)) {
    try {
      if (InputFile(snapshot / kHubFile).size() != backbone.bytes) continue;
      require_digest(snapshot / kHubFile, {std::string(backbone.sha256)});
      return snapshot / kHubFile;
    } catch (const Error&) {
      // That commit's file is missing, or another one.
    }
  }
  return std::nullopt;
}

RemoteFile remote_file_of(const Backbone& backbone) {
  if (backbone.yolox) return {mirrored(std::string(backbone.origin))};
  return {fmt::format("{}/{}/resolve/{}/{}", hub_endpoint(), backbone.origin, backbone.commit, kHubFile), hub_token()};
}

void download_backbone(const Backbone& backbone, const std::filesystem::path& file, const PullOptions& options,
                       bool has_stand_in) {
  RemoteFile remote = remote_file_of(backbone);
  remote.has_stand_in = has_stand_in;
  if (is_hub_offline())
    fail("{}: is in no cache, and HF_HUB_OFFLINE forbids fetching it; unset that, or put the file at {}",
         remote.address, file);
  log_info(options.on_message, "fetching {} ({}). {}", remote.address, describe_bytes(backbone.bytes),
           backbone.yolox ? "It is under Apache-2.0, and was trained on COCO, whose photos have their own terms"
                          : "It was trained on ImageNet, whose terms allow only research and may reach what is made "
                            "from it; check them before you ship");
  fetch_verified(remote, file, backbone.bytes, options,
                 [&](const std::filesystem::path& part) { require_digest(part, {std::string(backbone.sha256)}); });
}

ModelFiles pull_yolox(const Backbone& backbone, const PullOptions& options) {
  const std::filesystem::path file = fetch_backbone(backbone, options);
  const std::filesystem::path names = std::filesystem::path(file).replace_extension(".names");
  if (!is_file(names)) write_file(names, fmt::format("{}\n", fmt::join(kCocoClasses, "\n")));
  return {file, file, names};
}

}  // namespace

std::filesystem::path model_folder(std::string_view name) {
  const auto cache = cache_folder();
  if (!cache) fail("there is no folder to keep models in; set HOME or XDG_CACHE_HOME");
  return *cache / "models" / name;
}

void fetch_verified(const RemoteFile& remote, const std::filesystem::path& file, Index bytes,
                    const PullOptions& options, const std::function<void(const std::filesystem::path&)>& verify) {
  const std::filesystem::path part = std::filesystem::path(file) += ".part";
  download(remote, part, bytes, [&](Index done) { return !options.on_progress || options.on_progress(done, bytes); });
  try {
    verify(part);
  } catch (const Error& error) {
    std::filesystem::remove(part);
    fail("{}: is not the published file, and has been discarded: {}", remote.address, error.what());
  }
  std::filesystem::rename(part, file);
}

std::filesystem::path fetch_backbone(const Backbone& backbone, const PullOptions& options, bool has_stand_in) {
  std::filesystem::path file = model_folder(backbone.name) / (backbone.yolox ? "model.onnx" : kHubFile);
  if (is_file(file)) return file;
  if (const auto cached = find_in_hub_cache(backbone)) return *cached;
  make_folder(file.parent_path());
  const FolderLock lock(file.parent_path());
  try {
    if (!is_file(file)) download_backbone(backbone, file, options, has_stand_in);
  } catch (const std::filesystem::filesystem_error& error) {
    fail("{}: {}", error.path1(), error.code().message());
  }
  return file;
}

ModelFiles pull_backbone(const Backbone& backbone, const PullOptions& options) {
  if (backbone.yolox) return pull_yolox(backbone, options);
  const std::filesystem::path stem = model_folder(backbone.name) / backbone.name;
  ModelFiles files = {path_text(stem) + ".cfg", path_text(stem) + ".weights", {}};
  if (is_file(files.cfg) && is_file(files.weights)) return files;
  const Safetensors file(fetch_backbone(backbone, options));
  const Network network = build_network(imagenet_classifier(backbone));
  std::vector<float> parameters(network.graph.parameter_count());
  load_classifier(backbone, file, network, parameters, true);
  make_folder(stem.parent_path());
  write_file(files.cfg, format_cfg(network));
  write_weights(files.weights, network, parameters, 0);
  return files;
}

}  // namespace darkling
