#include "host/arguments.h"

#include <algorithm>
#include <cmath>

#include "bind/engine.h"
#include "lazyfire/creation.h"

namespace lazyfire::python {

int position_among(std::string_view parameter, std::string_view word,
                   std::initializer_list<std::string_view> words) {
  const auto* found = std::find(words.begin(), words.end(), word);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  std::string valid;
  for (const std::string_view each : words) valid += fmt::format("'{}', ", each);
  detail::fail<ValueError>("{} must be one of {}not '{}'", parameter, valid, word);
}

void warn_if_discarding_imaginary(DType from, DType to) {
  if (!is_complex(from) || is_complex(to) || to == bool_) return;
  call(import_from("warnings", "warn"),
       {to_python(std::string_view("Casting complex values to real discards the imaginary part")),
        import_from("numpy.exceptions", "ComplexWarning")});
}

void leave_open_order_to_numpy(const Array& x) {
  if (x.device().is_cpu()) refuse("NumPy's own order");
}

std::optional<Array> fold_start(Omissible<Array> initial) {
  if (!initial || initial->ndim() > 0 || !is_inexact(initial->dtype())) return initial;
  const auto value = initial->item<std::complex<double>>();
  for (const double part : {value.real(), value.imag()}) {
    if (part == 0 && std::signbit(part)) refuse("a negative zero to start from");
  }
  return initial;
}

std::int64_t truncated(Handle number) {
  if (number.is_integer()) return number.as<std::int64_t>();
  return call(import_from("builtins", "int"), {to_python(number.as<double>())}).as<std::int64_t>();
}

Array to_indices(Handle object) {
  auto indices = object.as<Array>();
  return indices.size() == 0 && (object.is_sequence() || object.type_name() == "range")
             ? empty(indices.shape(), int64)
             : indices;
}

Array values_for(const Array& target, Handle values) {
  return values.is_array() ? values.as<Array>() : to_array(values, target.dtype(), target.device());
}

}  // namespace lazyfire::python
