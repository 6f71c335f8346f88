#include "eval/html.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {

std::string page_style() {
  constexpr std::string_view kStyle =
#include "web/report.css.inc"
      ;
  return fmt::format(R"(<meta name="viewport" content="width=device-width"><style>{}</style>)", kStyle);
}

std::string escape_html(std::string_view text) {
  std::string safe;
  for (const char letter : as_valid_utf8(text)) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string jpeg_data_url(const Image& image) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string bytes = encode_jpeg(image, 85);
  std::string url = "data:image/jpeg;base64,";
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - i);
    std::uint32_t group = 0;
    for (std::size_t j = 0; j < 3; ++j) group = group << 8 | (j < count ? static_cast<unsigned char>(bytes[i + j]) : 0);
    for (std::size_t j = 0; j < 4; ++j) url += j <= count ? kDigits[group >> (18 - 6 * j) & 63] : '=';
  }
  return url;
}

}  // namespace darkling
