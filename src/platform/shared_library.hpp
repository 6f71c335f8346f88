// Libraries that are loaded when first needed, so that one build starts quickly and runs without them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace darkling {

/// A library's function, with its name for messages.
template <class Function>
struct Imported {
  const char* name;
  Function* function;

  template <class... Args>
  auto operator()(Args&&... args) const {
    return function(std::forward<Args>(args)...);
  }
};

/// What this system calls one version of a library, such as libavutil.so.59 or avutil-59.dll for "avutil".
std::string library_file(std::string_view name, int version);

enum class Dependency { clblast, curl, ffmpeg, heif, opencl };
/// Its name, and where this system's users find it.
std::string where_to_get(Dependency dependency);

/// It is never unloaded, since drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  enum class Scope { own, global };

  /// `remedy` tells the user how to get the library.
  SharedLibrary(std::string file, std::string_view remedy, Scope scope = Scope::own);

  static bool can_load(const std::string& file);
  /// The program or library that this code is part of.
  static std::filesystem::path own_file();

  /// Where it was found, with links followed, which usually shows its whole version.
  std::filesystem::path path() const;
  void* address_of(const char* symbol) const;

  template <class Function>
  Imported<Function> import(const char* symbol) const {
    return {symbol, reinterpret_cast<Function*>(address_of(symbol))};
  }

 private:
  std::string file_;
  void* handle_;
};

}  // namespace darkling

#define DARKLING_SPELLING(word) #word
/// Declares a member for a function, with the type that its header gives it. Headers may rename it to a later version.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define DARKLING_IMPORT(library, name) DARKLING_IMPORT_IN(, library, name)
#define DARKLING_IMPORT_IN(space, library, name) \
  Imported<decltype(space::name)> name = library.import <decltype(space::name)>(DARKLING_SPELLING(name))
// NOLINTEND(bugprone-macro-parentheses)
