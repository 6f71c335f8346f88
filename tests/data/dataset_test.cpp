// YOLO's label lines, and data sets in their usual layouts.
#include "data/dataset.hpp"

#include "data/importers/labels.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(Labels, ComeInManySpellings) {
  for (const char* text :
       {"1 0.5 0.25 0.5 0.125", "\n 1.0\t.5  2.5e-1 0.5 0.125 \n\n", "1,0.5,0.25,0.5,0.125", "1, 0.5, 0.25, 0.5, 0.125",
        "1;0,5;0,25;0,5;0,125", "1 0,5 0,25 0,5 0,125", "# boxes\n\"1\" 0.5 0.25 0.5 0.125"}) {
    Findings findings;
    KeypointLayout keypoints;
    const std::vector<Instance> boxes = parse_labels(text, "a.txt", 2, keypoints, findings);
    EXPECT_THAT(findings.faults, IsEmpty()) << text;
    ASSERT_THAT(boxes, SizeIs(1)) << text;
    const CentredBox& box = boxes[0].box;
    EXPECT_THAT((std::array{static_cast<float>(boxes[0].class_id), box.x, box.y, box.width, box.height}),
                ElementsAre(1, 0.5f, 0.25f, 0.5f, 0.125f))
        << text;
  }
}

TEST(Labels, FaultsNameTheLineAndRoundingIsClipped) {
  Findings findings;
  KeypointLayout keypoints;
  const auto boxes =
      parse_labels("0 0.1 0.5 0.2002 1.0001\n2 .5 .5 .1 .1\n0 320 200 40 40\n0 .5 .5 .1\ncat .5 .5 .1 .1\n0 .5 .5 0 .1",
                   "a.txt", 2, keypoints, findings);
  EXPECT_THAT(findings.faults, ElementsAre(Mentions("a.txt:2", "class 2", "0 to 1"),
                                           Mentions("a.txt:3", "pixels", "0 to 1"), Mentions("a.txt:4", "4 numbers"),
                                           Mentions("a.txt:5", "cat"), Mentions("a.txt:6", "none of the picture")));
  EXPECT_THAT(findings.warnings, IsEmpty());
  ASSERT_THAT(boxes, SizeIs(1));
  EXPECT_EQ(boxes[0].box.left(), 0);
  EXPECT_EQ(boxes[0].box.height, 1);
}

class Data : public ::testing::Test {
 protected:
  Dataset open(const fs::path& source) {
    Dataset dataset = open_dataset(folder_ / source, {}, findings_);
    EXPECT_THAT(findings_.faults, IsEmpty());
    return dataset;
  }

  /// Two training pictures and one for validation.
  void write_tree(const std::string& pattern) {
    for (const auto& [part, name] : {std::pair("train", "a"), std::pair("train", "b c"), std::pair("val", "dé")}) {
      const auto path = [&, part = part, name = name](const char* kind, const char* ending) {
        return fmt::format(fmt::runtime(pattern), fmt::arg("kind", kind), fmt::arg("part", part)) + "/" + name + ending;
      };
      folder_.write(path("images", ".JPG"), "");
      folder_.write(path("labels", ".txt"), "1 .5 .5 .2 .2");
    }
  }

  static void expect_tree(const Dataset& dataset) {
    EXPECT_EQ(dataset.labels, LabelLevel::object);
    EXPECT_THAT(dataset.names, ElementsAre("cat", "dog"));
    ASSERT_EQ(dataset.training.size(), 2);
    ASSERT_EQ(dataset.validation.size(), 1);
    EXPECT_THAT(dataset.training.examples[1].instances, SizeIs(1));
    EXPECT_THAT(dataset.validation.examples[0].instances, SizeIs(1));
  }

  Folder folder_;
  Findings findings_;
};

TEST_F(Data, AFolderWithImagesAndLabels) {
  write_tree("{kind}/{part}");
  folder_.write("classes.txt", "cat\r\ndog\r\n\r\n");
  expect_tree(open(""));
}

TEST_F(Data, ADataFileWithListsFromWindows) {
  write_tree("{part}");
  folder_.write("my lists/train.txt", "\xef\xbb\xbf..\\train\\a.JPG\r\n\r\n\"../train/b c.JPG\" \r\n");
  folder_.write("valid.txt", path_text(folder_ / "val/dé.JPG"));
  folder_.write("pets.names", "cat\ndog");
  folder_.write(
      "pets.data",
      "classes = 2\ntrain = my lists/train.txt\n# comment\nvalid=valid.txt\nnames = pets.names\nbackup=nowhere/");
  expect_tree(open("pets.data"));
  expect_tree(open(""));
}

TEST_F(Data, AYamlFileFromUltralyticsOrRoboflow) {
  write_tree("{part}/{kind}");
  folder_.write("a.yaml", "path: .\ntrain: [train/images]\nval: val/images\nnames:\n  1: dog\n  0: cat\n");
  folder_.write("b.yaml", "train: ../train/images\nval: ../val/images\nnc: 2\nnames: ['cat', 'dog']\n");
  expect_tree(open("a.yaml"));
  expect_tree(open("b.yaml"));
  folder_.write("c.yaml", "names: [a]\ntrain: missing\n");
  EXPECT_THAT(error_of([&] { open("c.yaml"); }), Mentions("c.yaml:2", "missing"));
}

TEST_F(Data, AFolderForEachClass) {
  const Dataset dataset = open(write_colours(folder_, 3));
  EXPECT_EQ(dataset.labels, LabelLevel::picture);
  EXPECT_THAT(dataset.names, ElementsAre("green", "red"));
  EXPECT_EQ(dataset.training.examples.back().class_id, 1);
}

TEST_F(Data, ClassifierLabelsAreFoundInPaths) {
  folder_.write("location/1_bobcat.png", "");
  folder_.write("location/2_cat.png", "");
  folder_.write("train.list", "location/1_bobcat.png\nlocation/2_cat.png");
  folder_.write("labels.list", "cat\nbobcat");
  folder_.write("cats.data", "train=train.list\nlabels=labels.list");
  const Dataset dataset = open("cats.data");
  EXPECT_EQ(dataset.training.examples[0].class_id, 1);
  EXPECT_EQ(dataset.training.examples[1].class_id, 0);
}

TEST_F(Data, IdxFiles) {
  folder_.write("train-images-idx3-ubyte", std::string({0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4}));
  folder_.write("train-labels-idx1-ubyte", std::string({0, 0, 8, 1, 0, 0, 0, 2, 0, 2}));
  const Dataset dataset = open("");
  EXPECT_THAT(dataset.names, SizeIs(3));
  EXPECT_THAT(dataset.training.examples[1].load(1).pixels, ElementsAre(3, 4));
}

}  // namespace
}  // namespace darkling::test
