#include "bind/cpython.h"

#include "bind/binding.h"
#include "nests/site.h"
#include "nests/tree.h"

namespace lazyfire::python {

loops::Syntax read_syntax(Handle node) {
#define LAZYFIRE_KIND_NAME(name) #name,
  static constexpr std::string_view kinds[] = {LAZYFIRE_SYNTAX_KINDS(LAZYFIRE_KIND_NAME)};
#undef LAZYFIRE_KIND_NAME
  const std::vector<Object> fields = node.items();
  const auto* kind = std::ranges::find(kinds, fields.at(0).as<std::string_view>());
  if (kind == std::end(kinds)) fields[0].reject("a kind of syntax");
  loops::Syntax syntax;
  syntax.kind = static_cast<loops::Syntax::Kind>(kind - kinds);
  syntax.id = fields.at(1).as<int>();
  syntax.line = fields.at(2).as<int>();
  syntax.text = fields.at(3).as<std::string>();
  if (const Object& payload = fields.at(4); Site::is_site(payload.get())) {
    syntax.loop = &Site::of(payload.get());
  } else if (!payload.is_none()) {
    syntax.number = detail::Internals::constant(payload.as<Array>());
  }
  for (const Object& child : fields.at(5).items()) syntax.children.push_back(read_syntax(child));
  return syntax;
}

}  // namespace lazyfire::python
