// A set's class names, in the files that it keeps them in.
#pragma once

#include "label/opening.hpp"

namespace darkling::label {

/// It reads the files anew each time, since another program may have changed them.
class ClassList {
 public:
  explicit ClassList(const OpenedSet& set);

  std::vector<std::string> names() const;
  /// Gives a class a name, or with the next number adds one.
  void set_name(std::size_t id, std::string_view name);
  void remove_last();

 private:
  void write(const std::vector<std::string>& names) const;

  std::vector<fs::path> files_;  // The first is the one that training reads.
  int numbered_ = 0;             // The classes that labels use, if no file names them.
};

}  // namespace darkling::label
