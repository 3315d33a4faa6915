// The exceptions that lazyfire throws. Python raises NumPy's type of the same name.
#pragma once

#include <stdexcept>

namespace lazyfire {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ValueError : Error {
  using Error::Error;
};

struct TypeError : Error {
  using Error::Error;
};

struct IndexError : Error {
  using Error::Error;
};

struct AxisError : ValueError {
  using ValueError::ValueError;
};

struct LinAlgError : ValueError {
  using ValueError::ValueError;
};

struct OverflowError : Error {
  using Error::Error;
};

struct ZeroDivisionError : Error {
  using Error::Error;
};

struct MemoryError : Error {
  using Error::Error;
};

/// A valid NumPy request that lazyfire does not support.
struct NotImplementedError : Error {
  using Error::Error;
};

/// A device or one of its libraries is missing or has failed. `RuntimeError` in Python.
struct DeviceError : Error {
  using Error::Error;
};

}  // namespace lazyfire
