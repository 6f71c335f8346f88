// Each format that convert() writes, read back.
#include "data/dataset.hpp"
#include "geometry/mask.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

class Converting : public ::testing::TestWithParam<LabelFormat> {
 protected:
  static constexpr Size kPicture = {40, 20};

  /// A COCO set with one picture of the same name in each subset, which has one object.
  void write_original(std::string_view fields, std::string_view category_fields = "") {
    for (const fs::path subset : {"train", "val", "test"}) {
      folder_.write("original" / subset / "labels.json",
                    fmt::format(R"({{"images":[{{"id":1,"file_name":"a.png"}}],)"
                                R"("categories":[{{"id":3,"name":"z <&> é"}},{{"id":7,"name":"a: \"b\""{}}}],)"
                                R"("annotations":[{{"image_id":1,"category_id":7,{}}}]}})",
                                category_fields, fields));
      save_image(folder_ / "original" / subset / "a.png", plain_image(kPicture, {9, 9, 9}));
    }
  }

  ConvertResult convert_set(const char* from, const char* to, LabelFormat format, bool skip_faulty = false) {
    return convert({folder_ / from, folder_ / to, format, {}, skip_faulty, append_to(log_)});
  }

  Dataset open(const char* name, const DataHints& hints = {}) const {
    Findings findings;
    Dataset dataset = open_dataset(folder_ / name, hints, findings);
    EXPECT_THAT(findings.faults, IsEmpty());
    return dataset;
  }

  static std::vector<float> numbers_of(const Instance& label) {
    std::vector<float> numbers = {static_cast<float>(label.class_id), label.box.x, label.box.y, label.box.width,
                                  label.box.height};
    for (const auto& [at, visibility] : label.keypoints) numbers.insert(numbers.end(), {at.x, at.y, visibility});
    return numbers;
  }

  static void expect_same(const Split& found, const Split& expected) {
    ASSERT_THAT(found.examples, SizeIs(1));
    ASSERT_THAT(found.examples[0].instances, SizeIs(1));
    const Instance& label = found.examples[0].instances[0];
    const Instance& original = expected.examples.at(0).instances.at(0);
    EXPECT_THAT(numbers_of(label), Pointwise(FloatNear(1e-5f), numbers_of(original)));
    EXPECT_EQ(rasterise(label.outline, kPicture).runs, rasterise(original.outline, kPicture).runs);
  }

  void expect_there_and_back() {
    const ConvertResult result = convert_set("original", "there", GetParam());
    EXPECT_EQ(result.pictures, 3);
    EXPECT_EQ(result.objects, 3);
    convert_set("there", "back", LabelFormat::coco);
    const Dataset original = open("original");
    for (const char* name : {"there", "back"}) {
      SCOPED_TRACE(name);
      const Dataset copy = open(name);
      EXPECT_EQ(copy.names, original.names);
      EXPECT_EQ(copy.keypoints.flip, original.keypoints.flip);
      EXPECT_EQ(copy.keypoints.names, original.keypoints.names);
      EXPECT_EQ(copy.keypoints.edges, original.keypoints.edges);
      expect_same(copy.training, original.training);
      expect_same(copy.validation, original.validation);
      expect_same(open(name, {.subsets = {Subset::test}}).test, original.validation);
    }
  }

  Folder folder_;
  std::string log_;
};

TEST_P(Converting, KeepsBoxes) {
  write_original(R"("bbox":[4.25,2,20,10.5])");
  expect_there_and_back();
}

TEST_P(Converting, KeepsOutlinesOfSeveralPieces) {
  write_original(R"("segmentation":[[2,2,12,3,6,15],[20,4,30,4,30,16,20,16]])");
  expect_there_and_back();
}

TEST_P(Converting, KeepsHoles) {
  // Run lengths, column by column: a square of three pixels without its middle.
  write_original(R"("segmentation":{"size":[20,40],"counts":[42,3,17,1,1,1,17,3,715]})");
  ASSERT_TRUE(std::ranges::any_of(open("original").training.examples.at(0).instances.at(0).outline, &Ring::is_hole));
  expect_there_and_back();
}

TEST_P(Converting, KeepsKeypointsAndHowTheyFlip) {
  write_original(R"("bbox":[4,2,20,10],"keypoints":[5,3,2,0,0,0,9,8,1])",
                 R"(,"keypoints":["nose","right","left"],"skeleton":[[1,2],[1,3]])");
  ASSERT_THAT(open("original").keypoints.flip, ElementsAre(0, 2, 1));
  expect_there_and_back();
}

TEST_P(Converting, KeepsACrowdAndADifficultObjectOrRefuses) {
  for (const auto& [field, mark] :
       {std::pair(R"("iscrowd":1)", &Instance::crowd), {R"("attributes":{"difficult":true})", &Instance::difficult}}) {
    write_original(fmt::format(R"("bbox":[4,2,20,10],{})", field));
    if (GetParam() == LabelFormat::yolo) {
      EXPECT_THAT(error_of([&] { convert_set("original", "there", GetParam()); }), HasSubstr("cannot hold"));
      EXPECT_FALSE(fs::exists(folder_ / "there"));
    } else {
      convert_set("original", "there", GetParam());
      EXPECT_TRUE(open("there").training.examples.at(0).instances.at(0).*mark) << field;
      fs::remove_all(folder_ / "there");
    }
  }
}

TEST_P(Converting, RefusesFaultsAndFullFolders) {
  write_original(R"("bbox":[4,2,20,10])");
  EXPECT_THAT(error_of([&] { convert_set("original", "original", GetParam()); }), HasSubstr("not empty"));
  folder_.write("original/val/a.png", "damaged");
  EXPECT_THAT(error_of([&] { convert_set("original", "there", GetParam()); }), HasSubstr("val/a.png"));
  EXPECT_EQ(convert_set("original", "there", GetParam(), true).pictures, 2);
  EXPECT_THAT(log_, Mentions("skipping", "val/a.png"));
}

TEST(Convert, StoppedItLeavesNothing) {
  const Folder folder;
  int copied = 0;
  const ConvertOptions options = {
      .data = write_squares(folder, 4), .out = folder / "new", .go_on = [&] { return ++copied < 3; }};
  EXPECT_THAT(error_of([&] { convert(options); }), HasSubstr("stopped"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

INSTANTIATE_TEST_SUITE_P(Formats, Converting,
                         ::testing::Values(LabelFormat::yolo, LabelFormat::coco, LabelFormat::voc));

}  // namespace
}  // namespace darkling::test
