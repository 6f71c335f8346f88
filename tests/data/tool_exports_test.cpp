// What labelling tools export, and how such sets are put together.
#include "data/dataset.hpp"
#include "data/importers/archive.hpp"
#include "geometry/polygon.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::string wide_png() { return encode_png(cloudy_image(0, {100, 50})); }

class ToolExports : public ::testing::Test {
 protected:
  Dataset open(const DataPaths& data = {}) {
    Findings findings;
    Dataset dataset = open_dataset(data.empty() ? DataPaths(folder_.path()) : data, {}, findings);
    findings.raise({});
    return dataset;
  }
  std::string refusal(const DataPaths& data = {}) {
    return error_of([&] { open(data); });
  }

  /// Each as its class and its box in pixels of a picture of 100x50.
  static std::vector<std::string> objects_in(const Dataset& dataset) {
    std::vector<std::string> objects;
    dataset.for_each_example([&](const Example& example) {
      for (const Instance& label : example.instances) {
        const Box box = label.box.in_pixels({100, 50});
        objects.push_back(fmt::format("{} {:.0f} {:.0f} {:.0f} {:.0f}", dataset.names.at(label.class_id), box.left,
                                      box.top, box.width, box.height));
      }
    });
    return objects;
  }

  Folder folder_;
  Folder cache_;
  ScopedVariable cache_variable_{"XDG_CACHE_HOME", path_text(cache_.path())};
};

TEST_F(ToolExports, EachFormatGivesTheSameBox) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"annotations.xml", R"(<annotations><image name="a.png" width="100" height="50">)"
                          R"(<box label="cat" xtl="10" ytl="5" xbr="40" ybr="25"/></image></annotations>)"},
      {"studio.json",
       R"([{"data":{"image":"/data/upload/1/a.png"},"annotations":[{"result":[{"original_width":100,)"
       R"("original_height":50,"value":{"x":10,"y":10,"width":30,"height":40,"rectanglelabels":["cat"]}}]}]}])"},
      {"via.json", R"({"a.png9":{"filename":"a.png","regions":[{"region_attributes":{"kind":"cat"},)"
                   R"("shape_attributes":{"name":"rect","x":10,"y":5,"width":30,"height":20}}]}})"},
      {"boxes.csv", "filename,width,height,class,xmin,ymin,xmax,ymax\na.png,100,50,cat,10,5,40,25\n"},
      {"excel.csv", "\xef\xbb\xbfImage;Label;X;Y;W;H\r\n\"a.png\";cat;10,0;5;30;20\r\n"},
      {"bare.csv", "a.png,10,5,40,25,cat\n"},
      {"a.txt", "imagesource:GoogleEarth\ngsd:0.1\n10 5 40 5 40 25 10 25 cat 0\n"}};
  folder_.write("a.png", wide_png());
  for (const auto& [name, text] : files) {
    folder_.write(name, text);
    EXPECT_THAT(objects_in(open()), ElementsAre("cat 10 5 30 20")) << name;
    fs::remove(folder_ / name);
  }
}

TEST_F(ToolExports, BoxesThatStickOutForAReasonAreRefused) {
  folder_.write("a.png", wide_png());
  folder_.write("boxes.csv",
                "image,label,x,y,w,h\na.png,cat,90,25,20,20\na.png,cat,50,40,20,20\na.png,cat,80,40,40,10\n");
  EXPECT_THAT(refusal(), HasSubstr("cx and cy"));
  folder_.write("boxes.csv", "a.png,10,5,3000,3000,cat\n");
  EXPECT_THAT(refusal(), HasSubstr("far beyond"));
}

TEST_F(ToolExports, AFolderOfMasksForEachPictureIsNoClass) {
  Image mask = plain_image({100, 50}, {0, 0, 0});
  paste(plain_image({30, 20}, {255, 255, 255}), mask, 10, 5);
  for (const fs::path id : {"4f", "9c"}) {
    folder_.write(id / "images/slide.png", wide_png());
    for (const char* name : {"ab.png", "cd.png"}) folder_.write(id / "masks" / name, encode_png(mask));
  }
  EXPECT_THAT(refusal(), Mentions("slide.png", "has the masks"));
}

TEST_F(ToolExports, AScoreAfterALabelIsPassedOver) {
  folder_.write("a.png", wide_png());
  folder_.write("a.txt", "0 .25 .3 .3 .4 0.87");
  EXPECT_THAT(objects_in(open()), ElementsAre("0 10 5 30 20"));
}

TEST_F(ToolExports, EachPieceOfAMaskIsAnObject) {
  Image mask = plain_image({100, 50}, {0, 0, 0});
  paste(plain_image({30, 20}, {255, 255, 255}), mask, 10, 5);
  paste(plain_image({10, 10}, {255, 255, 255}), mask, 70, 30);
  for (const auto& [pictures, masks] : {std::pair("images", "masks"), {"JPEGImages", "SegmentationClass"}}) {
    const Folder set;
    set.write(fs::path(pictures) / "a.png", wide_png());
    set.write(fs::path(masks) / "a.png", encode_png(mask));
    const Dataset dataset = open(set.path());
    EXPECT_THAT(objects_in(dataset), ElementsAre("object 10 5 30 20", "object 70 30 10 10")) << masks;
    EXPECT_NEAR(area_of(dataset.training.examples.at(0).instances.at(0).outline), 0.3 * 0.4, 1e-6);
  }
}

TEST_F(ToolExports, AZipIsReadAsItWasDownloaded) {
  const fs::path zip = folder_.write("set.zip", zip_of({{"export/images/a.png", wide_png()},
                                                        {"export/labels/a.txt", "0 .25 .3 .3 .4"},
                                                        {"export/classes.txt", "cat"},
                                                        {"__MACOSX/export/images/._a.png", "x"}}));
  for (int i = 0; i < 2; ++i) EXPECT_THAT(objects_in(open(zip)), ElementsAre("cat 10 5 30 20"));
  EXPECT_THAT(list_folder(folder_.path()), SizeIs(1));
}

TEST_F(ToolExports, AZipThatEscapesSwellsOrIsCutShortIsRefused) {
  EXPECT_THAT(refusal(folder_.write("a.zip", zip_of({{"../a.png", "x"}}))), HasSubstr("outside the archive"));
  std::string zip = zip_of({{"a.png", wide_png()}});
  EXPECT_THAT(refusal(folder_.write("b.zip", zip.substr(0, zip.size() / 2))), HasSubstr("not a whole zip"));
  constexpr std::size_t kTopOfSize = 27;  // In an entry of the central directory.
  zip[zip.rfind("PK\1\2") + kTopOfSize] = 0x7f;
  EXPECT_THAT(refusal(folder_.write("c.zip", zip)), HasSubstr("100 times its size"));
}

TEST_F(ToolExports, SeveralSetsAreMergedByClassName) {
  for (const auto& [set, names] : {std::pair("one", "cat\ndog"), {"two", "bird\nCat"}}) {
    folder_.write(fs::path(set) / "a.png", wide_png());
    folder_.write(fs::path(set) / "a.txt", "1 .25 .3 .3 .4");
    folder_.write(fs::path(set) / "classes.txt", names);
  }
  const Dataset dataset = open({folder_ / "one", folder_ / "two"});
  EXPECT_THAT(dataset.names, ElementsAre("cat", "dog", "bird"));
  EXPECT_THAT(objects_in(dataset), ElementsAre("dog 10 5 30 20", "cat 10 5 30 20"));
  fs::remove(folder_ / "two/classes.txt");
  EXPECT_THAT(refusal({folder_ / "one", folder_ / "two"}), HasSubstr("only numbers its classes"));
}

TEST_F(ToolExports, OnlyAFewPicturesWithoutLabelsAreBackground) {
  for (int i = 0; i < 12; ++i) folder_.write(fmt::format("{}.png", i), "");
  for (int i = 0; i < 3; ++i) folder_.write(fmt::format("{}.txt", i), "0 .5 .5 .2 .2");
  EXPECT_EQ(open().training.size(), 3);
  for (int i = 3; i < 10; ++i) folder_.write(fmt::format("{}.txt", i), "0 .5 .5 .2 .2");
  EXPECT_EQ(open().training.size(), 12);
}

TEST_F(ToolExports, TextInAnOldCodePageIsRefusedByName) {
  folder_.write("a.png", "");
  folder_.write("a.txt", "0 .5 .5 .2 .2");
  folder_.write("classes.txt", "caf\xe9\n");
  EXPECT_THAT(refusal(), Mentions("classes.txt", "UTF-8"));
}

TEST_F(ToolExports, ASetCannotNamePicturesOutsideIt) {
  folder_.write("private.png", wide_png());
  folder_.write("set/a.png", wide_png());
  folder_.write("set/boxes.csv", "a.png,10,5,40,25,cat\n../private.png,10,5,40,25,cat\n");
  EXPECT_THAT(refusal(folder_ / "set"), HasSubstr("private.png"));
}

TEST_F(ToolExports, ButItMayShareAFolderWithASetOfTheSameClassesBesideIt) {
  for (const char* set : {"mine/train", "other/held"}) {
    folder_.write(fs::path(set) / "a.png", wide_png());
    folder_.write(fs::path(set) / "a.txt", "0 .5 .5 .2 .2");
  }
  folder_.write("mine/data.yaml", "train: train\nval: ../other/held\nnames: [cat]");
  EXPECT_THAT(refusal(folder_ / "mine"), HasSubstr("lead out"));
  folder_.write("other/data.yaml", "val: held\nnames: [dog]");
  EXPECT_THAT(refusal(folder_ / "mine"), HasSubstr("lead out"));
  folder_.write("other/data.yaml", "val: held\nnames: [cat]");
  Findings findings;
  EXPECT_EQ(open_dataset(folder_ / "mine", {}, findings).validation.size(), 1);
}

}  // namespace
}  // namespace darkling::test
