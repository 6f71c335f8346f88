// Finds and loads an MPI library and its plug-in.
#include "base/error.hpp"
#include "distributed/mpi.hpp"
#include "platform/files.hpp"
#include "platform/shared_library.hpp"

namespace darkling {
namespace {

namespace fs = std::filesystem;

struct FamilyFiles {
  std::string name;
  std::string plugin;
  std::vector<std::string> libraries;
};

/// The launcher's own comes first, since a machine often has several that do not mix.
std::string find_library(const FamilyFiles& files) {
  for (const fs::path& folder : {parent_program().parent_path().parent_path() / "lib", fs::path()}) {
    for (const std::string& name : files.libraries) {
      if (folder.empty() ? SharedLibrary::can_load(name) : is_file(folder / name)) return path_text(folder / name);
    }
  }
  return files.libraries.front();
}

/// It lies in lib/darkling of the prefix that holds this code.
fs::path find_plugin(const FamilyFiles& files) {
  const fs::path start = SharedLibrary::own_file().parent_path();
  for (const fs::path& prefix : {start.parent_path(), start.parent_path().parent_path()}) {
    if (fs::path file = prefix / "lib/darkling" / files.plugin; is_file(file)) return file;
  }
  fail("the ranks were launched for {0}, but {1} is missing; build Darkling with the headers of {0} installed",
       files.name, start.parent_path() / "lib/darkling" / files.plugin);
}

}  // namespace

const MpiCalls& load_mpi(MpiFamily family) {
  const FamilyFiles files = family == MpiFamily::open_mpi
                                ? FamilyFiles{"Open MPI", "libdarkling_openmpi.so", {"libmpi.so.40"}}
                                : FamilyFiles{"MPICH", "libdarkling_mpich.so", {"libmpi.so.12", "libmpich.so.12"}};
  const std::string remedy = fmt::format("the ranks were launched for {}, so they need its library", files.name);
  // Our plug-in and the library's own look for its symbols in the global scope.
  const SharedLibrary library(find_library(files), remedy, SharedLibrary::Scope::global);
  return *static_cast<const MpiCalls*>(
      SharedLibrary(path_text(find_plugin(files)), remedy).address_of(kMpiCallsSymbol));
}

}  // namespace darkling
