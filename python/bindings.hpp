// What the bindings share: casts of small structs, text, messages, the GIL and Ctrl-C.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <nanobind/stl/function.h>
#include <algorithm>
#include <bit>
#include <darkling/darkling.hpp>

// `.DARKLING_READ_ONLY(Point, x, y)` is `.def_ro("x", &Point::x).def_ro("y", &Point::y)`.
#define DARKLING_READ_ONLY(...) DARKLING_RESCAN_ALL(DARKLING_FIELDS(def_ro, __VA_ARGS__))
#define DARKLING_READ_WRITE(...) DARKLING_RESCAN_ALL(DARKLING_FIELDS(def_rw, __VA_ARGS__))
// A macro cannot call itself, so each field leaves the call for the next one to a further scan.
// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define DARKLING_FIELDS(def, Struct, field, ...) \
  def(#field, &Struct::field) __VA_OPT__(.DARKLING_FIELDS_AGAIN DARKLING_PARENTHESES(def, Struct, __VA_ARGS__))
#define DARKLING_FIELDS_AGAIN() DARKLING_FIELDS
#define DARKLING_PARENTHESES ()
#define DARKLING_RESCAN_ALL(...) DARKLING_RESCAN_SOME(DARKLING_RESCAN_SOME(DARKLING_RESCAN_SOME(DARKLING_RESCAN_SOME(__VA_ARGS__))))
#define DARKLING_RESCAN_SOME(...) DARKLING_RESCAN(DARKLING_RESCAN(DARKLING_RESCAN(DARKLING_RESCAN(DARKLING_RESCAN(__VA_ARGS__)))))
#define DARKLING_RESCAN(...) __VA_ARGS__
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

namespace nanobind::detail {

/// A struct of nothing but numbers of one type is a tuple in Python.
template <class Struct, class Number>
struct numbers_caster {
  using Numbers = std::array<Number, sizeof(Struct) / sizeof(Number)>;
  NB_TYPE_CASTER(Struct, make_caster<decltype(std::tuple_cat(Numbers()))>::Name)

  bool from_python(handle source, std::uint8_t flags, cleanup_list* cleanup) noexcept {
    make_caster<Numbers> numbers;
    if (!numbers.from_python(source, flags, cleanup)) return false;
    value = std::bit_cast<Struct>(numbers.value);
    return true;
  }

  static handle from_cpp(const Struct& source, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return std::apply([](auto... all) { return make_tuple(all...); }, std::bit_cast<Numbers>(source)).release();
  }
};

template <>
struct type_caster<darkling::DataPaths> : list_caster<darkling::DataPaths, std::filesystem::path> {};
template <>
struct type_caster<darkling::Size> : numbers_caster<darkling::Size, int> {};
template <>
struct type_caster<darkling::ValueRange> : numbers_caster<darkling::ValueRange, float> {};
template <>
struct type_caster<darkling::Vertex> : numbers_caster<darkling::Vertex, float> {};
template <>
struct type_caster<darkling::Keypoint> : numbers_caster<darkling::Keypoint, float> {};
template <>
struct type_caster<darkling::Box> : numbers_caster<darkling::Box, float> {};
template <>
struct type_caster<darkling::CountingLine> : numbers_caster<darkling::CountingLine, float> {};
template <>
struct type_caster<darkling::Mask::Run> : numbers_caster<darkling::Mask::Run, int> {};
template <>
struct type_caster<darkling::ConvertResult> : numbers_caster<darkling::ConvertResult, std::int64_t> {};

}  // namespace nanobind::detail

namespace darkling::python {

namespace nb = nanobind;
using Path = std::filesystem::path;
template <class Key, class Value>
using Dict = nb::typed<nb::dict, Key, Value>;
template <class... Values>
using Callback = nb::typed<nb::callable, nb::object(Values...)>;
using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

/// Names and paths from users' files need not be valid UTF-8.
inline nb::str to_text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

auto without_gil(const auto& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// The MessageHandler of every call.
inline void log_message(const Message& message) {
  const nb::gil_scoped_acquire acquire;
  const nb::object logger = nb::module_::import_("logging").attr("getLogger")("darkling");
  logger.attr(message.level == Message::Level::warning ? "warning" : "info")(to_text(message.text));
}

template <class Options>
Options with_logging(Options options) {
  options.on_message = log_message;
  return options;
}

template <class Element, class T>
nb::ndarray<nb::numpy, Element> to_array(std::vector<T> values, const std::vector<std::size_t>& shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* released) noexcept { delete static_cast<std::vector<T>*>(released); });
  return {kept->data(), shape.size(), shape.data(), owner};
}

/// Lets a long call be stopped by its callback, or by any exception in that, Ctrl-C included. The exception is held
/// back until the call has saved its work.
class Interruption {
 public:
  /// A callback that calls `function`, which must outlive it.
  auto forward_to(nb::handle function) {
    return [this, function](const auto&... values) {
      const nb::gil_scoped_acquire acquire;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        return !function(values...).is(nb::bool_(false));
      } catch (const nb::python_error&) {
        raised_ = std::current_exception();
        return false;
      }
    };
  }

  auto run(const auto& work) {
    try {
      auto result = without_gil(work);
      if (!raised_) return result;
    } catch (const Error&) {
      if (!raised_) throw;
    }
    std::rethrow_exception(raised_);
  }

 private:
  std::exception_ptr raised_;
};

void bind_options(nb::module_& module);
void bind_results(nb::module_& module);
void bind_deployment(nb::module_& module);

/// Owns the classes that DetectOptions only refers to.
struct OwningDetectOptions : DetectOptions {
  std::vector<int> class_ids;
};

/// The result of a call that writes a folder also says which.
template <class Result>
struct InFolder : Result {
  Path folder;
};

}  // namespace darkling::python
