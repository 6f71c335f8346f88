#include "serve/http.hpp"
#include "base/text.hpp"

namespace darkling::serve {

float Request::fraction(const std::string& field, float otherwise) const {
  if (!fields.contains(field)) return otherwise;
  const std::optional<double> value = parse_real(trim(fields.at(field)));
  if (!value || *value < 0 || *value > 1)
    refuse(400, "{} is {}; expected a number from 0 to 1", field, excerpt(fields.at(field)));
  return static_cast<float>(*value);
}

int Request::count(const std::string& field, int otherwise) const {
  if (!fields.contains(field)) return otherwise;
  const std::optional<Index> value = parse_integer(trim(fields.at(field)));
  if (!value || *value < 1 || *value > std::numeric_limits<int>::max())
    refuse(400, "{} is {}; expected a whole number from 1 on", field, excerpt(fields.at(field)));
  return static_cast<int>(*value);
}

}  // namespace darkling::serve
