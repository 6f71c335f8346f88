// Requests to a server that each test starts on the loopback.
#include <future>
#include <nlohmann/json.hpp>

#include "image/codecs.hpp"
#include "support/http_client.hpp"
#include "video/red_cells.hpp"

namespace darkling::test {
namespace {

class Serving : public ::testing::Test {
 protected:
  void start(ServeOptions options = {}) {
    options.port = 0;
    const Model classifier({folder_.write("classifier/net.cfg", tiny_classifier())}, {.device = Device("cpu", 1)});
    server_.emplace(std::vector<ServedModel>{{"cells", detector_}, {"classifier", classifier}}, options);
  }

  Reply ask(const std::string& path, const std::string& body = "", const std::string& headers = "") const {
    return ask_at(server_->port(), path, body, headers);
  }

  Folder folder_;
  Model detector_ = red_cell_detector(folder_);
  std::string picture_ = encode_png(red_cell_at(2));
  std::optional<Server> server_;
};

TEST_F(Serving, APictureGetsWhatTheModelFinds) {
  start();
  const nlohmann::json found = ask("/models/cells", picture_).json();
  EXPECT_EQ(found["width"], kGridPicture.width);
  ASSERT_EQ(found["detections"].size(), 1U);
  EXPECT_EQ(found["detections"], nlohmann::json::parse(to_json(detector_.detect_objects(red_cell_at(2)))));
  EXPECT_EQ(ask("/models/cells?threshold=1", picture_).json()["detections"], nlohmann::json::array());
  EXPECT_EQ(ask("/models/classifier?top=1", picture_).json()["classes"].size(), 1U);
  EXPECT_THAT(ask("/metrics").body, HasSubstr("darkling_pictures_total{model=\"cells\"} 2\n"));
  EXPECT_THAT(ask("/").body, Mentions("<canvas", "<style>", "function drawObject"));
}

TEST_F(Serving, ParametersWorkOrAreRefused) {
  start();
  EXPECT_EQ(ask("/models/cells?classes=red&tile=false", picture_).json()["detections"].size(), 1U);
  EXPECT_THAT(ask("/models/cells?classes=blue", picture_).body, HasSubstr("no class"));
  EXPECT_THAT(ask("/models/cells?treshold=1", picture_).body, HasSubstr("did you mean threshold"));
  for (const char* path : {"/models/cells?tile=perhaps", "/models/classifier?tile=1",
                           "/v1/vision/detection?threshold=1", "/models/cells?nms=0.1&nms=0.2"})
    EXPECT_EQ(ask(path, picture_).status, 400) << path;
}

TEST_F(Serving, TheThresholdIsTheModelsUnlessOneIsGiven) {
  start();
  EXPECT_EQ(ask("/models").json()["models"][0]["threshold"], detector_.threshold());
  start({.threshold = 1});
  EXPECT_EQ(ask("/models/cells", picture_).json()["detections"].size(), 0U);
  EXPECT_EQ(ask("/models/cells?threshold=0.5", picture_).json()["detections"].size(), 1U);
}

TEST_F(Serving, DeepStacksFormGetsCorners) {
  start();
  const std::string form = "--edge\r\nContent-Disposition: form-data; name=\"image\"; filename=\"a.png\"\r\n\r\n" +
                           picture_ + "\r\n--edge--\r\n";
  const nlohmann::json found = ask("/v1/vision/detection", form, "Content-Type: multipart/form-data; boundary=edge\r\n")
                                   .json()["predictions"]
                                   .at(0);
  EXPECT_EQ(found["label"], "red");
  EXPECT_EQ(found["x_min"], 2 * kCellSide);
  EXPECT_EQ(found["y_max"], 2 * kCellSide);
}

TEST_F(Serving, TheInferenceProtocolGivesTheModelsTensors) {
  start();
  const Tensor input = {{1, 3, 64, 64}, std::vector<float>(std::size_t{3} * 64 * 64, 0.5f)};
  nlohmann::json request = {{"outputs", {{{"name", "scores"}}}}};
  request["inputs"][0] = {{"name", "images"}, {"datatype", "FP32"}, {"shape", input.shape}, {"data", input.values}};
  const nlohmann::json output = ask("/v2/models/cells/infer", request.dump()).json()["outputs"].at(0);
  EXPECT_EQ(output["data"].get<std::vector<float>>(), detector_.infer(input).at("scores").values);
  request["inputs"][0]["data"].erase(0);
  EXPECT_EQ(ask("/v2/models/cells/infer", request.dump()).status, 400);
}

TEST_F(Serving, AFaultyInferenceRequestIsToldWhatIsWrong) {
  start();
  const nlohmann::json input = {{"name", "images"},
                                {"datatype", "FP32"},
                                {"shape", {1, 3, 64, 64}},
                                {"data", std::vector<float>(std::size_t{3} * 64 * 64)}};
  const auto reply_with = [&](const char* place, const nlohmann::json& value) {
    nlohmann::json request = {{"inputs", {input}}};
    request[nlohmann::json::json_pointer(place)] = value;
    return ask("/v2/models/cells/infer", request.dump());
  };
  const auto expect_refusal = [&](const char* place, const nlohmann::json& value, const char* words) {
    const Reply reply = reply_with(place, value);
    EXPECT_EQ(reply.status, 400) << place;
    EXPECT_THAT(reply.body, HasSubstr(words));
  };
  expect_refusal("/inputs", 3, "one tensor");
  expect_refusal("/inputs/0/datatype", "FP16", "must be FP32");
  expect_refusal("/inputs/0/shape", nullptr, "[N, 3, 64, 64]");
  expect_refusal("/inputs/0/shape/0", 0, "[N, 3, 64, 64]");
  expect_refusal("/inputs/0/data/5", "0.5", "list of numbers");
  expect_refusal("/inputs/0/parameters/binary_data_size", 4, "0 bytes follow");
  expect_refusal("/outputs/0/name", "other", "scores");
  expect_refusal("/id", nlohmann::json::parse(std::string(16, '[') + std::string(16, ']')), "nested over 16");
  const std::string brackets = "\\\"" + std::string(20, '[');
  EXPECT_EQ(reply_with("/id", brackets).json()["id"], brackets);
}

TEST_F(Serving, ClientsAtOnceEachGetTheirOwnResult) {
  start();
  std::vector<std::future<Reply>> replies(8);
  for (int i = 0; i < std::ssize(replies); ++i)
    replies[i] =
        std::async(std::launch::async, [this, i] { return ask("/models/cells", encode_png(red_cell_at(i % 4))); });
  for (int i = 0; i < std::ssize(replies); ++i)
    EXPECT_NEAR(replies[i].get().json()["detections"].at(0)["box"][0].get<double>(), i % 4 * kCellSide, 0.01);
}

TEST_F(Serving, BadInputAndLimitsGetTheirStatus) {
  start({.max_body_bytes = 1000, .max_pixels = 64 * 64});
  const auto expect_refusal = [&](const char* path, const std::string& body, int status, const char* words) {
    const Reply reply = ask(path, body);
    EXPECT_EQ(reply.status, status) << path;
    EXPECT_THAT(reply.body, HasSubstr(words));
  };
  expect_refusal("/nowhere", "", 404, "no route");
  expect_refusal("/models/other", picture_, 404, "cells, classifier");
  expect_refusal("/models/cells", "", 405, "POST");
  expect_refusal("/models/cells", "<html>", 400, "web page");
  expect_refusal("/models/cells?nms=2", picture_, 400, "0 to 1");
  expect_refusal("/v2/models/cells/infer", "{", 400, "not JSON");
  expect_refusal("/models/cells", encode_png(plain_image({65, 64}, {})), 413, "megapixels");
  expect_refusal("/models/cells", std::string(1001, 'x'), 413, "limit");
  EXPECT_EQ(ask("/models/cells", picture_).status, 200);
}

TEST_F(Serving, OnlyHealthIsAnsweredWithoutTheKey) {
  start({.api_key = "sesame"});
  EXPECT_EQ(ask("/v2/health/ready").status, 200);
  for (const char* path : {"/", "/models", "/metrics", "/nowhere", "/models?api_key=sesam"})
    EXPECT_EQ(ask(path).status, 401) << path;
  EXPECT_EQ(ask("/models?api_key=sesame").status, 200);
  EXPECT_EQ(ask("/models", "", "X-API-Key: sesame\r\n").status, 200);
  EXPECT_EQ(ask("/models/cells", picture_, "Authorization: Bearer sesame\r\n").status, 200);
}

TEST_F(Serving, FaultyOptionsAndATakenPortAreRefused) {
  start();
  const auto error_with = [&](const ServeOptions& options) {
    return error_of([&] { const Server second({{"cells", detector_}}, options); });
  };
  EXPECT_THAT(error_with({.port = server_->port()}), HasSubstr("is in use"));
  EXPECT_THAT(error_with({.port = 0, .api_key = ""}), HasSubstr("key is empty"));
  EXPECT_THAT(error_with({.port = 0, .queue = 0}), HasSubstr("queue"));
}

}  // namespace
}  // namespace darkling::test
