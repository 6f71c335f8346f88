// PyTorch's files, which get mistaken for a cfg or for weights.
#pragma once

#include <filesystem>

namespace darkling {

/// Throws if the path is a file that torch.save() or TorchScript wrote, whatever its name.
void refuse_pytorch_file(const std::filesystem::path& path);

}  // namespace darkling
