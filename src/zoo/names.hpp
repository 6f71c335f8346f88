#pragma once
#include "darkling/model.hpp"
namespace darkling {
std::vector<std::string> load_names(const ModelFiles& files, int classes, const MessageHandler& warn);
}
