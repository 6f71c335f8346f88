#include "formats/darknet/weights.hpp"

#include <numeric>

#include "formats/arrays/idx.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::vector<float> counting(Index count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0f);
  return values;
}

TEST(Weights, AreWrittenInDarknetsLayoutAndReadBack) {
  const Folder folder;
  const Network network =
      network_of("[net] width=1 height=1 channels=2 [conv] batch_normalize=1 [connected] output=2 batch_normalize=1");
  using enum ParameterTensor::Role;
  std::vector<ParameterTensor::Role> roles;
  for (const ParameterTensor& tensor : network.graph.parameters()) roles.push_back(tensor.role);
  EXPECT_THAT(roles, ElementsAre(bias, scale, mean, variance, weights, bias, weights, scale, mean, variance));

  write_weights(folder / "w", network, counting(16), 640);
  EXPECT_EQ(read_file(folder / "w"), bytes_of<int>({0, 2, 5, 640, 0}) + bytes_of(counting(16)));
  EXPECT_EQ(read_weights(folder / "w", network), counting(16));
}

TEST(Weights, OldHeadersAreShortAndMayTranspose) {
  const Folder folder;
  const Network network = network_of("[net] inputs=3 [connected] output=2");
  EXPECT_EQ(read_weights(folder.write("w", bytes_of<int>({0, 1, 0, 7}) + bytes_of(counting(8))), network), counting(8));
  EXPECT_THAT(read_weights(folder.write("w", bytes_of<int>({1001, 0, 0, 7}) + bytes_of(counting(8))), network),
              ElementsAre(1, 2, 3, 5, 7, 4, 6, 8));
}

class Misfit : public ::testing::Test {
 protected:
  fs::path weights_for(const Network& network) {
    write_weights(folder_ / "w.weights", network, counting(network.graph.parameter_count()), 0);
    return folder_ / "w.weights";
  }
  std::string error_for(const std::string& bytes) {
    return error_of([&] { read_weights(folder_.write("w.weights", bytes), network_); });
  }

  Folder folder_;
  Network network_ = network_of(tiny_detector());
  std::string whole_ = read_file(weights_for(network_));
  // The header, and the first layer's 8 filters of 27 weights and 4 other values.
  std::size_t first_layer_ = 20 + 8 * 31 * 4;
};

TEST_F(Misfit, GivesBothSizesTheLayerAndTheLikelyCause) {
  const std::string needed = std::to_string(whole_.size());
  EXPECT_THAT(error_for(whole_.substr(0, 2001)), Mentions("w.weights", "2001", needed, "layer 1", "cut short"));
  EXPECT_THAT(error_for(whole_.substr(0, first_layer_)), Mentions(needed, "layer 0", "backbone"));
  EXPECT_THAT(error_for(whole_ + "12345678"), Mentions(needed, "larger network"));
  EXPECT_THAT(error_for(read_file(weights_for(network_of(tiny_detector("", "", 80))))),
              Mentions(needed, "80 classes", "layer 4"));
  EXPECT_THAT(error_for("\n<!DOCTYPE html><p>Quota exceeded"), Mentions("w.weights", needed, "web page"));
  EXPECT_THAT(error_for("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("Git LFS"));
  EXPECT_THAT(error_for(""), HasSubstr("empty"));
  EXPECT_THAT(error_for(whole_.replace(first_layer_, 4, bytes_of<float>({NAN}))), Mentions("layer 1", "NaN"));
}

TEST_F(Misfit, TrainingStartsFromABackbone) {
  std::vector<float> parameters(network_.graph.parameter_count());
  EXPECT_THAT(read_starting_weights(folder_.write("w", whole_.substr(0, first_layer_)), network_, parameters),
              Mentions("1 of the 5", "afresh in layers 1, 2, 3, 4"));
  EXPECT_EQ(parameters[247], 248);
  EXPECT_EQ(parameters[248], 0);
}

TEST_F(Misfit, TrainingStartsFromOtherClassesAndLoadsWhatFollowsAHead) {
  const auto two_heads = [](int classes) {
    const std::string head = fmt::format("[conv] filters={} [yolo] classes={} ", 5 + classes, classes);
    return network_of("[net] width=1 height=1 channels=1 [conv] " + head + "[route] layers=0 [conv] " + head);
  };
  std::vector<float> parameters(two_heads(1).graph.parameter_count());
  EXPECT_THAT(read_starting_weights(weights_for(two_heads(3)), two_heads(1), parameters),
              Mentions("3 classes", "afresh in layers 1, 5"));
  std::vector<float> expected(parameters.size());
  expected[0] = 1;
  expected[1] = 2;
  expected[14] = 19;
  expected[15] = 20;
  EXPECT_EQ(parameters, expected);
}

std::string npy_file(const std::string& header, const std::string& values) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + values;
}

TEST(Npy, RoundTripsAndConverts) {
  const Folder folder;
  save_npy(folder / "a.npy", {{2, 3}, counting(6)});
  EXPECT_THAT(load_npy(folder / "a.npy").shape, ElementsAre(2, 3));
  EXPECT_EQ(load_npy(folder / "a.npy").values, counting(6));
  const std::string header = "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3), }";
  EXPECT_EQ(load_npy(folder.write("b.npy", npy_file(header, bytes_of<double>({1, 4, 2, 5, 3, 6})))).values,
            counting(6));
  EXPECT_THAT(error_of([&] { load_npy(folder.write("c.npy", npy_file(header, "short"))); }),
              Mentions("c.npy", "5 bytes", "48"));
}

TEST(Idx, ReadsBytesAndRefusesImpossibleSizes) {
  const Folder folder;
  const IdxArray array =
      read_idx(folder.write("a", bytes_of<std::uint8_t>({0, 0, 8, 2, 0, 0, 0, 1, 0, 0, 0, 2, 7, 9})));
  EXPECT_THAT(array.shape, ElementsAre(1, 2));
  EXPECT_THAT(array.bytes, ElementsAre(7, 9));
  EXPECT_THAT(error_of([&] {
                read_idx(folder.write("b", bytes_of<std::uint8_t>({0, 0, 8, 1, 99, 0, 0, 0})));
              }),
              HasSubstr("cannot hold"));
}

}  // namespace
}  // namespace darkling::test
