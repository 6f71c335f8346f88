// Usage: detect MODEL_FOLDER PICTURE
#include <darkling/darkling.hpp>
#include <iostream>

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: detect MODEL_FOLDER PICTURE\n";
    return 2;
  }
  try {
    const darkling::Model model(darkling::ModelFiles::in_folder(words[1]));
    const darkling::Image picture = darkling::load_image(words[2]);
    const std::vector<darkling::Detection> found = model.detect(picture);
    for (const darkling::Detection& one : found) std::cout << one.label << ' ' << one.score << '\n';
    darkling::save_image("found.jpg", darkling::draw_detections(picture, found));
  } catch (const darkling::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
