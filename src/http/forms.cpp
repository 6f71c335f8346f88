#include "http/forms.hpp"

#include <charconv>

#include "base/text.hpp"

namespace darkling::http {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return plain;
}

/// Of a header such as `form-data; name=image; filename="a;b.png"`, by their names in lower case.
Fields parameters_in(std::string_view header) {
  Fields parameters;
  std::string name;
  std::string value;
  std::string* text = &name;
  bool is_quoted = false;
  for (std::size_t i = 0; i <= header.size(); ++i) {
    if (i == header.size() || (header[i] == ';' && !is_quoted)) {
      parameters.emplace(lower_case(trim(name)), trim(value));
      value.clear();
      (text = &name)->clear();
    } else if (header[i] == '=' && text == &name) {
      text = &value;
    } else if (header[i] == '"') {
      is_quoted = !is_quoted;
    } else {
      *text += header[is_quoted && header.substr(i).starts_with("\\\"") ? ++i : i];
    }
  }
  return parameters;
}

Fields disposition_in(std::string_view headers) {
  for (const Line& line : split_lines(headers)) {
    if (lower_case(line.text).starts_with("content-disposition:")) return parameters_in(line.text);
  }
  refuse(400, "a part of the form has no Content-Disposition, which must give its name");
}

}  // namespace

void read_target(std::string_view target, Request& request) {
  const std::size_t mark = std::min(target.find('?'), target.size());
  request.path = percent_decoded(target.substr(0, mark));
  std::string query(target.substr(std::min(mark + 1, target.size())));
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view pair : split_words(query, "&")) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = percent_decoded(pair.substr(0, equals));
    if (!request.query.emplace(name, percent_decoded(pair.substr(std::min(equals + 1, pair.size())))).second)
      refuse(400, "the parameter {} is given twice; give it once, and a list with commas", excerpt(name));
  }
}

std::optional<FormReader> FormReader::of(const Request& request) {
  constexpr std::size_t kLongestBoundary = 200;
  const std::string_view type = request.header("content-type");
  if (!lower_case(type).starts_with("multipart/form-data")) return std::nullopt;
  const std::string boundary = parameters_in(type)["boundary"];
  if (boundary.empty() || boundary.size() > kLongestBoundary)
    refuse(400, "the form's Content-Type needs a boundary; let your HTTP library set that header");
  return FormReader(boundary);
}

void FormReader::advance(Request& request) {
  const std::string_view body = request.body;
  // The first delimiter need not follow a line end.
  if (!part_start_ && body.starts_with(delimiter_.substr(2))) searched_ = *(part_start_ = delimiter_.size() - 2);
  for (std::size_t at = 0; (at = body.find(delimiter_, searched_)) != std::string_view::npos;) {
    if (part_start_) add_part(request, *part_start_, at);
    searched_ = *(part_start_ = at + delimiter_.size());
  }
  if (body.size() > searched_ + delimiter_.size()) searched_ = body.size() - delimiter_.size();
}

void FormReader::add_part(Request& request, std::size_t start, std::size_t end) {
  constexpr int kMostParts = 100;
  constexpr std::size_t kLongestField = 16'000;
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  if (++parts_ > kMostParts) refuse(413, "the form is over the limit of {} fields", kMostParts);
  const std::string_view part = std::string_view(request.body).substr(start, end - start);
  // An empty field may share its last line end with the delimiter.
  const std::size_t gap = std::min(part.find(kBlankLine), part.size());
  if (gap > kLongestField) refuse(400, "the headers of a part of the form do not end");
  const std::size_t content = std::min(gap + kBlankLine.size(), part.size());
  Fields disposition = disposition_in(part.substr(0, gap));
  const std::string name = disposition["name"];
  // Python's requests gives a file name to every field that it is handed among the files.
  const bool is_file = name == "image" || ((disposition.contains("filename") || disposition.contains("filename*")) &&
                                           name != "api_key" && !parse_real(trim(part.substr(content, kLongestField))));
  if (is_file) {
    if (file_) refuse(400, "the form has a second file, {}; send one picture in each request", excerpt(name));
    file_ = {start + content, part.size() - content};
  } else if (part.size() - content > kLongestField) {
    refuse(413, "the field {} is over the limit of 16 kB; send the picture as a file, or as the field image",
           excerpt(name));
  } else if (!request.form.emplace(name, part.substr(content)).second) {
    refuse(400, "the field {} is given twice; give it once, and a list with commas", excerpt(name));
  }
}

void FormReader::finish(Request& request) {
  advance(request);
  if (!part_start_ || !std::string_view(request.body).substr(*part_start_).starts_with("--"))
    refuse(400, "the form is cut short, or does not have the boundary that its Content-Type gives");
  const auto [start, length] = file_.value_or(std::pair(0, 0));
  request.body.erase(0, start).resize(length);
}

}  // namespace darkling::http
