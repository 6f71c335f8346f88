// Pascal VOC's labels and ImageSets.
#include "data/dataset.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::string voc_object(std::string_view name, std::string_view xmin = "10") {
  return fmt::format(
      "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>5</ymin><xmax>30.0</xmax><ymax>20</ymax></bndbox></"
      "object>\n",
      name, xmin);
}

void write_voc(const Folder& folder, const std::string& picture, const std::string& labels, const std::string& body) {
  make_folder((folder / picture).parent_path());
  save_image(folder / picture, plain_image({40, 20}, {0, 0, 0}));
  folder.write(labels, "<?xml version=\"1.0\"?>\n<annotation>\n" + body + "</annotation>");
}

TEST(Voc, FollowsItsImageSetsAndNumbersClassesByName) {
  const Folder folder;
  for (const auto& [name, label] : {std::pair("a", "dog"), {"b", "cat &amp; kitten"}, {"c", "dog"}}) {
    write_voc(folder, fmt::format("JPEGImages/{}.jpg", name), fmt::format("Annotations/{}.xml", name),
              "<size><width>80</width><height>40</height></size>" + voc_object(label));
  }
  folder.write("ImageSets/Main/trainval.txt", "a\r\nb\r\n");
  folder.write("ImageSets/Main/val.txt", "b");
  Findings findings;
  const Dataset dataset = open_dataset(folder.path(), {}, findings);
  EXPECT_THAT(findings.faults, IsEmpty());
  EXPECT_THAT(dataset.names, ElementsAre("cat & kitten", "dog"));
  ASSERT_THAT(dataset.training.examples, SizeIs(1));
  const Instance& dog = dataset.training.examples[0].instances.at(0);
  EXPECT_THAT(
      (std::array{static_cast<float>(dog.class_id), dog.box.left(), dog.box.top(), dog.box.width, dog.box.height}),
      ElementsAre(1, 0.125f, 0.125f, 0.25f, 0.375f));
  EXPECT_EQ(open_dataset(folder.path(), {.known_names = {"dog", "x", "cat & kitten"}}, findings)
                .validation.examples.at(0)
                .instances.at(0)
                .class_id,
            2);

  folder.write("ImageSets/Main/test.txt", "c");
  EXPECT_THAT(open_dataset(folder.path(), {.subsets = {Subset::test}}, findings).test.examples.at(0).file,
              HasSubstr("c.jpg"));
}

TEST(Voc, TakesAMissingSizeFromThePictureAndNamesEachFault) {
  const Folder folder;
  write_voc(folder, "a.png", "a.xml", "<size><width>0</width><height>0</height></size>" + voc_object("dog"));
  write_voc(folder, "b.png", "b.xml", voc_object("dog", "ten") + voc_object("dog", "35") + voc_object(""));
  write_voc(folder, "c.png", "c.xml", "<object>");
  write_voc(folder, "d.png", "d.xml", voc_object("cow"));
  folder.write("classes.txt", "dog");
  Findings findings;
  EXPECT_EQ(open_dataset(folder.path(), {}, findings).training.examples[0].instances.at(0).box.width, 0.5f);
  EXPECT_THAT(findings.faults, ElementsAre(Mentions("b.xml:3", "ten", "xmin"), Mentions("b.xml:4", "(35, 5)"),
                                           Mentions("b.xml:5", "<name>"), Mentions("c.xml:3", "XML"),
                                           Mentions("d.xml", "cow", "classes.txt")));
}

}  // namespace
}  // namespace darkling::test
