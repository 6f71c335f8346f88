// Clips written and read back, and the loop over sources.
#include "platform/output.hpp"
#include "platform/whole_files.hpp"
#include "video/frame_clock.hpp"
#include "video/red_cells.hpp"

namespace darkling::test {
namespace {

constexpr int kClipFrames = 4;
constexpr double kClipRate = 10;

/// The red cell crosses the picture from left to right.
fs::path write_clip(const fs::path& path) {
  const auto writer = create_video(path, kGridPicture, kClipRate);
  for (int number = 0; number < kClipFrames; ++number) writer->write(red_cell_at(number), number / kClipRate);
  writer->finish();
  return path;
}

TEST(Video, AClipIsReadBackInOrder) {
  const Folder folder;
  const auto video = open_video(path_text(write_clip(folder / "clip.mp4")));
  EXPECT_EQ(video->frame_count(), kClipFrames);
  EXPECT_NEAR(video->frames_per_second(), kClipRate, 1e-6);
  for (int number = 0; number < kClipFrames; ++number) {
    const Frame frame = video->next().value();
    EXPECT_EQ(frame.number, number);
    EXPECT_NEAR(frame.seconds, number / kClipRate, 1e-6);
    ASSERT_EQ((Size{frame.image.width, frame.image.height}), kGridPicture);
    for (int column = 0; column < kClipFrames; ++column)
      EXPECT_NEAR(*pixel_at(frame.image, column * kCellSide + 8, kCellSide + 8), column == number ? 255 : 0, 12);
  }
  EXPECT_FALSE(video->next());
}

TEST(Video, TimeGoesOnAcrossJoinsAndKeepsPauses) {
  const auto times = [](bool may_jump_ahead, std::initializer_list<std::optional<double>> stamps) {
    FrameClock clock(2, may_jump_ahead);
    std::vector<double> all;
    for (const std::optional<double>& stamp : stamps) all.push_back(clock.advance(stamp));
    return all;
  };
  EXPECT_THAT(times(true, {7, 7.5, 1, 1.5, {}, 900, 903}), ElementsAre(0, 0.5, 1, 1.5, 2, 2.5, 5.5));
  EXPECT_THAT(times(false, {7, 907, 0}), ElementsAre(0, 900, 900.5));
}

TEST(Sources, AFolderGivesVideosByContentButNoEarlierResults) {
  const Folder folder;
  const Model model = red_cell_detector(folder);
  const std::vector<fs::path> sources = {folder / "card/a.png", folder / "card/b", folder / "card/c.mp4"};
  folder.write("card/script.ts", "let a = 1;");
  folder.write("card/index.bin", std::string(5000, '\0'));
  save_image(sources[0], red_cell_at(0));
  std::string clip = read_file(write_clip(sources[2]));
  clip[clip.find(output_mark::kComment)] = 'd';
  write_file(sources[1], clip);
  write_file(sources[2], clip);
  ASSERT_EQ(find_sources(folder / "card"), sources);

  DetectionStream stream(model, sources);
  ResultWriter writer(model, {folder / "card/drawn", folder / "card/crops", folder / "card/labels"});
  while (const std::optional<DetectedFrame> frame = stream.next()) writer.add(*frame);
  writer.finish();
  EXPECT_EQ(find_sources(folder / "card"), sources);
  EXPECT_THAT(find_sources(folder / "card/drawn"), SizeIs(sources.size()));
}

TEST(Video, AddressesLoseTheirSecrets) {
  EXPECT_EQ(without_secrets("see rtsp://me:a@b/c@camera/1 now"), "see rtsp://me:***@camera/1 now");
  EXPECT_EQ(without_secrets("http://camera:80/?pwd=1&size=2"), "http://camera:80/?pwd=***&size=2");
}

TEST(DetectionStream, TracksAndCountsEachVideoAnew) {
  const Folder folder;
  const fs::path clip = write_clip(folder / "clip.mp4");
  DetectionStream stream(red_cell_detector(folder), {clip, clip}, {}, {.lines = {{{32, 0}, {32, 64}}}});
  for (int i = 0; i < 2 * kClipFrames; ++i) {
    const DetectedFrame frame = stream.next().value();
    const int number = i % kClipFrames;
    EXPECT_EQ(frame.number, number);
    ASSERT_THAT(frame.objects, SizeIs(1));
    EXPECT_EQ(frame.objects[0].track_id, 1);
    EXPECT_NEAR(frame.objects[0].box.left, number * kCellSide, 0.01);
    EXPECT_EQ(frame.counter->counts().lines.at(0).forward["red"], number < 2 ? 0 : 1);
  }
  EXPECT_FALSE(stream.next());
}

TEST(SourceReader, ReportsAFaultySourceInItsPlaceAndGoesOn) {
  const Folder folder;
  save_image(folder / "a.png", red_cell_at(0));
  const std::vector<fs::path> sources = {folder / "a.png", folder.write("bad.png", "x"),
                                         write_clip(folder / "clip.mp4"), folder.write("bad.mp4", "x"),
                                         folder / "a.png"};
  std::string events;
  const Model model = red_cell_detector(folder);
  SourceReader reader(model, sources,
                      {.on_error = [&](const Error&) { events += '!'; },
                       .on_video_start = [&] { events += '['; },
                       .on_video_end = [&] { events += ']'; }});
  for (std::vector<SourceFrame> batch; !(batch = reader.next_batch()).empty();) {
    for (const SourceFrame& frame : batch) events += std::to_string(frame.source_index);
  }
  EXPECT_EQ(events, "0![2222][!]4");

  SourceReader strict(model, sources);
  EXPECT_THAT(strict.next_batch(), SizeIs(1));
  EXPECT_THAT(error_of([&] { strict.next_batch(); }), HasSubstr("bad.png"));
}

TEST(ResultWriter, ReplacesItsOwnFilesAndKeepsTheUsers) {
  const Folder folder;
  const Model model = red_cell_detector(folder);
  save_image(folder / "a.png", red_cell_at(0));
  const std::vector<fs::path> sources = {write_clip(folder / "clip.mp4"), folder / "a.png"};
  folder.write("drawn/a.png", "mine");
  for (int round = 0; round < 2; ++round) {
    DetectionStream stream(model, sources);
    ResultWriter writer(model, {.drawn = folder / "drawn", .crops = folder / "crops", .policy = {sources}});
    while (const std::optional<DetectedFrame> frame = stream.next()) writer.add(*frame);
    EXPECT_FALSE(writer.finish());
  }
  EXPECT_THAT(list_folder(folder / "drawn"),
              ElementsAre(folder / "drawn/a-2.png", folder / "drawn/a.png", folder / "drawn/clip.mp4"));
  EXPECT_EQ(read_file(folder / "drawn/a.png"), "mine");
  EXPECT_EQ(open_video(path_text(folder / "drawn/clip.mp4"))->frame_count(), kClipFrames);
  EXPECT_THAT(list_folder(folder / "crops/red"), SizeIs(kClipFrames + 1));
  EXPECT_FALSE(is_earlier_output(folder / "a.png"));
}

}  // namespace
}  // namespace darkling::test
