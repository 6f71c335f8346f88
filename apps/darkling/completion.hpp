#pragma once

#include <string>

namespace CLI {
class App;
}

namespace darkling::cli {

/// A script for "bash", "zsh" or "fish", made from the grammar itself.
std::string completion_script(const CLI::App& app, const std::string& shell);

}  // namespace darkling::cli
