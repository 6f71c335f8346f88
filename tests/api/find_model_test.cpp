// From a model's name to its files.
#include "video/red_cells.hpp"

namespace darkling::test {
namespace {

TEST(FindModel, EveryFormGivesTheSameFiles) {
  const Folder folder;
  const fs::path home = write_red_cell_detector(folder);
  const fs::path cfg = home / "net.cfg";
  const fs::path weights = home / "net.weights";
  for (const ModelFiles& files : {find_model(home), find_model(weights), find_model(cfg, weights)})
    EXPECT_EQ(std::pair(files.cfg, files.weights), std::pair(cfg, weights));

  folder.write("cells/other.cfg", tiny_classifier());
  EXPECT_EQ(find_model(weights).cfg, cfg) << "the one that the weights fit";
  EXPECT_THAT(error_of([&] { find_model(home); }), HasSubstr("exactly one .cfg"));
  EXPECT_THAT(error_of([&] { find_model(cfg); }), HasSubstr("needs its weights"));
  EXPECT_THAT(error_of([&] { find_model(home / "gone.weights"); }), Mentions("gone.weights", "no such file"));
}

TEST(FindModel, APublishedNameIsFetched) {
  const Folder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", path_text(folder / "cache"));
  const ScopedVariable mirror("DARKLING_MIRROR", "file://" + path_text(folder / "mirror"));
  EXPECT_EQ(model_form("yolov4-tiny"), ModelForm::published);
  EXPECT_EQ(model_form("yolov4-tinier"), ModelForm::unknown);
  EXPECT_THAT(error_of([] { find_model("yolov4-tiny"); }), HasSubstr("mirror/yolov4-tiny"));
}

TEST(FindModel, NamesPyTorchsFilesByContent) {
  const Folder folder;
  const fs::path cfg = folder.write("net.cfg", tiny_classifier());
  for (const char* bytes : {"PK\x03\x04 best/data.pkl", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."}) {
    const fs::path file = folder.write("run/best", bytes);
    const auto is_named = Mentions("run/best", "PyTorch", "ONNX");
    EXPECT_THAT(error_of([&] { find_model(file); }), is_named);
    EXPECT_THAT(error_of([&] { find_model(folder / "run"); }), is_named);
    EXPECT_THAT(error_of([&] { Model(ModelFiles{file, {}, {}}); }), is_named);
    EXPECT_THAT(error_of([&] { Model(ModelFiles{cfg, file, {}}); }), is_named);
  }
}

}  // namespace
}  // namespace darkling::test
