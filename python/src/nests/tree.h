// The front end's nested tuples as the engine's syntax.
#pragma once

#include "bind/engine.h"
#include "bind/object.h"

namespace lazyfire::python {

namespace loops = detail::loops;

/// A node is `(kind, id, line, text, payload, children)`. The payload is a number, or a loop's
/// site. The tuples must outlive the result.
loops::Syntax read_syntax(Handle node);

}  // namespace lazyfire::python
