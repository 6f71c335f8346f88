// Which importer takes what, and the one rule that splits what they read.
#include "data/importers/importer.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

constexpr const char* kOneBoxCoco =
    R"({"images":[{"id":1,"file_name":"a.png","width":8,"height":8}],"categories":[{"id":1,"name":"coco"}],)"
    R"("annotations":[{"image_id":1,"category_id":1,"bbox":[1,1,2,2]}]})";

const Importer* importer_of(const fs::path& path, const DataHints& hints = {}) {
  Findings findings;
  DataSource source = {path, hints, findings};
  return &find_importer(source);
}

TEST(Importers, EachFormatInAFolderGivesWayToThoseBeforeIt) {
  const Folder folder;
  const auto after_adding = [&](const char* name, const char* text) {
    folder.write(name, text);
    return importer_of(folder.path());
  };
  EXPECT_EQ(after_adding("cats/a.png", ""), &kClassFolders);
  EXPECT_EQ(importer_of(folder.path(), {.labels = LabelLevel::object}), &kUnlabelledFolder);
  EXPECT_EQ(after_adding("notes.json", R"({"categories":[]})"), &kClassFolders);
  EXPECT_EQ(after_adding("labels.json", kOneBoxCoco), &kManifestFolder);
  EXPECT_EQ(after_adding("cats/a.txt", ""), &kLabelledFolder);
  EXPECT_EQ(importer_of(folder.path(), {.labels = LabelLevel::picture}), &kClassFolders);
  EXPECT_EQ(after_adding("pets.yaml", "names: [cat]"), &kUltralyticsYaml);
  EXPECT_EQ(after_adding("pets.data", ""), &kDarknetData);
  EXPECT_EQ(after_adding("train-images-idx3-ubyte", ""), &kIdxFiles);
  EXPECT_EQ(after_adding("x.npy", ""), &kNumpyArrays);
}

TEST(Importers, AFileIsKnownByItsExtensionAndItsFirstLine) {
  const Folder folder;
  EXPECT_EQ(importer_of(folder.write("a.DATA", "")), &kDarknetData);
  EXPECT_EQ(importer_of(folder.write("a.yml", "")), &kUltralyticsYaml);
  EXPECT_EQ(importer_of(folder.write("a.json", "")), &kManifestFile);
  EXPECT_EQ(importer_of(folder / "a.json", {.takes_any_text = true}), &kPlainText);
  EXPECT_EQ(importer_of(folder.write("a.txt", "# pictures\n\"a b.png\"")), &kPictureList);
  EXPECT_EQ(importer_of(folder.write("b.txt", "Call me Ishmael.")), &kPlainText);
}

TEST(Importers, LabelFilesArePreferredInTheOrderOfTheirList) {
  const Folder folder;
  const auto classes_after_adding = [&](const char* name, const char* text) {
    folder.write(name, text);
    Findings findings;
    return open_dataset(folder.path(), {}, findings).names;
  };
  save_image(folder / "a.png", plain_image({8, 8}, {0, 0, 0}));
  EXPECT_THAT(classes_after_adding("a.json", kOneBoxCoco), ElementsAre("coco"));
  EXPECT_THAT(classes_after_adding("a.json", R"({"shapes":[{"label":"labelme","points":[[1,1],[5,1],[3,4]]}]})"),
              ElementsAre("labelme"));
  EXPECT_THAT(classes_after_adding("a.xml",
                                   "<annotation><object><name>voc</name><bndbox><xmin>1</xmin><ymin>1</ymin>"
                                   "<xmax>5</xmax><ymax>5</ymax></bndbox></object></annotation>"),
              ElementsAre("voc"));
  EXPECT_THAT(classes_after_adding("a.txt", "0 .5 .5 .2 .2"), ElementsAre("0"));
}

TEST(Importers, ALabelFileMayDifferFromItsPictureInLetterCase) {
  const Folder folder;
  save_image(folder / "Мазок.png", plain_image({8, 8}, {0, 0, 0}));
  folder.write("МАЗОК.txt", "0 .5 .5 .2 .2");
  Findings findings;
  EXPECT_EQ(open_dataset(folder.path(), {}, findings).training.examples.at(0).instances.size(), 1);
}

/// What is read as each subset, as "train/val/test".
std::string split_of(const std::vector<std::string>& subsets, bool are_declared, const DataHints& hints = {}) {
  const Folder folder;
  std::string yaml;
  for (const std::string& subset : subsets) {
    folder.write(fmt::format("{0}/{0}.png", subset), "");
    folder.write(fmt::format("{0}/{0}.txt", subset), "0 .5 .5 .2 .2");
    yaml += fmt::format("{0}: {0}\n", subset);
  }
  Findings findings;
  const Dataset dataset = open_dataset(are_declared ? folder.write("data.yaml", yaml) : folder.path(), hints, findings);
  const auto stems = [](const Split& split) {
    std::string all;
    for (const Example& example : split.examples) all += path_text(fs::path(example.file).stem());
    return all;
  };
  return stems(dataset.training) + "/" + stems(dataset.validation) + "/" + stems(dataset.test);
}

TEST(Importers, EachSubsetIsReadAsItselfAndOnlyIfItIsAskedFor) {
  for (const bool are_declared : {false, true}) {
    EXPECT_EQ(split_of({"train", "val", "test"}, are_declared), "train/val/");
    EXPECT_EQ(split_of({"train", "test"}, are_declared), "train//");
    EXPECT_EQ(split_of({"train", "val", "test"}, are_declared, {.subsets = {Subset::test}}), "//test");
    EXPECT_EQ(split_of({"train", "val"}, are_declared, {.subsets = {Subset::test}}), "//");
  }
}

TEST(Importers, NamesMatchInAnyCaseAndNormalForm) {
  const Folder folder;
  folder.write("CAFE\u0301/a.png", "");
  folder.write("tea/a.png", "");
  Findings findings;
  const Dataset dataset = open_dataset(folder.path(), {.known_names = {"tea", "caf\u00e9"}}, findings);
  EXPECT_EQ(dataset.training.examples.at(0).class_id, 1);
}

}  // namespace
}  // namespace darkling::test
