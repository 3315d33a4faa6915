// The arguments that the functions of `scipy.ndimage` have in common.
#pragma once

#include <complex>

#include "bind/binding.h"
#include "bind/engine.h"
#include "lazyfire/ndimage.h"

namespace lazyfire::python {

template <>
struct Converter<ndimage::Mode> {
  static constexpr Annotation annotation{"str", "str"};
  static ndimage::Mode from(Handle object) {
    using enum ndimage::Mode;
    constexpr std::pair<std::string_view, ndimage::Mode> modes[] = {
        {"reflect", Reflect},     {"constant", Constant}, {"nearest", Nearest},
        {"mirror", Mirror},       {"wrap", Wrap},         {"grid-constant", GridConstant},
        {"grid-mirror", Reflect}, {"grid-wrap", GridWrap}};
    for (const auto& [name, mode] : modes) {
      if (object.is_string() && object.as<std::string_view>() == name) return mode;
    }
    detail::fail<Error>(
        "boundary mode not supported: {} is none of reflect, constant, nearest, mirror, wrap, "
        "grid-constant, grid-mirror and grid-wrap",
        object.repr());
  }
};

template <class T>
struct Converter<ndimage::PerAxis<T>> {
  static constexpr Annotation annotation{"$ | Iterable[$]", "Any", &Converter<T>::annotation,
                                         &Converter<T>::annotation};
  static ndimage::PerAxis<T> from(Handle object) {
    if (object.is_none() || object.is_string() || object.is_number()) return object.as<T>();
    return object.as<std::vector<T>>();
  }
};

template <>
struct Converter<std::complex<double>> {
  static constexpr Annotation annotation{"complex", "complex"};
  static std::complex<double> from(Handle object) {
    return object.as<Scalar>().as<std::complex<double>>();
  }
};

/// SciPy's `output`: nothing, a type, or an array to write to.
struct Output {
  std::optional<DType> dtype;
  std::optional<Dims> shape;  ///< if it is an array
  Out out;

  Result operator()(Array result) const {
    if (shape && *shape != result.shape()) {
      detail::fail<Error>("output has shape {}, but the result has shape {}", *shape,
                          result.shape());
    }
    return out(std::move(result));
  }
};

template <>
struct Converter<Output> {
  static constexpr Annotation annotation{"Array | DTypeLike | None", "Array"};
  static Output from(Handle object) {
    const bool is_array = object.is_array() || object.type_name().ends_with("ndarray");
    if (!is_array) return {object.as<std::optional<DType>>(), {}, Out(none())};
    const Out out(object);
    return {out.dtype(), object.attribute("shape").as<Dims>(), out};
  }
};

}  // namespace lazyfire::python
