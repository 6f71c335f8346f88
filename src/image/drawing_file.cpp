// Pictures as outputs.
#include "image/codecs.hpp"
#include "platform/output.hpp"

namespace darkling {

void OutputFile::write_drawing(const Image& image) const { write(encode_picture(path_, image, output_mark::kComment)); }

}  // namespace darkling
