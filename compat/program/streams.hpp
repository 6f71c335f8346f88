// The HTTP streams of -mjpeg_port and -json_port.
#pragma once

#include "program/command_line.hpp"

namespace darkling::compat {

/// Publishing never waits. A client that falls behind misses items.
class Stream {
 public:
  enum class Kind { pictures, objects };
  static constexpr int kQuality = 40;

  virtual ~Stream() = default;
  virtual void publish(std::string item) = 0;
  virtual bool has_clients() const = 0;
};

/// Null unless its flag is given. It listens on loopback, unless -listen names another address, which
/// needs a key or -open.
std::unique_ptr<Stream> open_stream(const CommandLine& line, Stream::Kind kind);

}  // namespace darkling::compat
