// Frames that are worth labelling, from videos.
#pragma once

#include <filesystem>

#include "darkling/error.hpp"

namespace darkling::label {

/// Writes those that differ from all before them into a new folder, unless that exists.
void take_frames(const std::filesystem::path& video, const std::filesystem::path& folder, const MessageHandler& note);

}  // namespace darkling::label
