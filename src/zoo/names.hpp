// A model's class names.
#pragma once

#include "darkling/error.hpp"
#include "darkling/model_files.hpp"
#include "model/network.hpp"

namespace darkling {

/// One on each line, or those of a data set's YAML file.
std::vector<std::string> read_model_names(const std::filesystem::path& file);

/// Gives a network with classes their names. A file that was asked for must fit. One that merely lies nearby may belong
/// to something else.
void load_names(const ModelFiles& files, Network& network, const MessageHandler& warn);

}  // namespace darkling
