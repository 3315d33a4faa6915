#include "ops/products/einsum_subscripts.h"

#include <algorithm>

#include "core/fail.h"

namespace lazyfire::detail {
namespace {

bool is_subscript_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The letters of one term, and where its ellipsis stands among them.
struct SubscriptTerm {
  std::string letters;
  std::size_t ellipsis = std::string::npos;

  explicit SubscriptTerm(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (is_subscript_letter(text[i])) {
        letters += text[i];
      } else if (text.substr(i).starts_with("...") && !has_ellipsis()) {
        ellipsis = letters.size();
        i += 2;
      } else if (text[i] != ' ') {
        fail<ValueError>("einsum: subscripts '{}' may hold only letters and one '...'", text);
      }
    }
  }

  bool has_ellipsis() const { return ellipsis != std::string::npos; }

  std::string labels(int broadcast_axes) const {
    std::string result = letters;
    for (int axis = 1; axis <= broadcast_axes; ++axis) {
      result.insert(ellipsis, 1, static_cast<char>(axis));
    }
    return result;
  }
};

/// The broadcast axes, then the letters that occur once, in alphabetical order.
SubscriptTerm implicit_result(const std::string& letters) {
  std::string once = "...";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::ranges::count(letters, letter) == 1) once += letter;
  }
  return SubscriptTerm(once);
}

}  // namespace

EinsumLabels parse_subscripts(std::string_view subscripts, std::span<const Array> operands) {
  const std::size_t arrow = subscripts.find("->");
  std::string_view inputs = subscripts.substr(0, arrow);
  const auto terms = static_cast<std::size_t>(std::ranges::count(inputs, ',')) + 1;
  if (terms != operands.size()) {
    fail<ValueError>("einsum: '{}' names {} operands, but {} were given", subscripts, terms,
                     operands.size());
  }

  EinsumLabels labels;
  std::string letters;
  int broadcast_axes = 0;
  for (const Array& operand : operands) {
    const std::string_view text = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(text.size() + 1, inputs.size()));
    const SubscriptTerm term(text);
    const std::int64_t unnamed = operand.ndim() - std::ssize(term.letters);
    if (unnamed < 0 || (unnamed > 0 && !term.has_ellipsis())) {
      fail<ValueError>("einsum: subscripts '{}' do not suit an operand of shape {}", text,
                       operand.shape());
    }
    labels.operands.push_back(term.labels(static_cast<int>(unnamed)));
    letters += term.letters;
    broadcast_axes = std::max(broadcast_axes, static_cast<int>(unnamed));
  }

  const SubscriptTerm result = arrow == std::string_view::npos
                                   ? implicit_result(letters)
                                   : SubscriptTerm(subscripts.substr(arrow + 2));
  if (broadcast_axes > 0 && !result.has_ellipsis()) {
    fail<ValueError>("einsum: the output of '{}' needs '...' for {} broadcast axes", subscripts,
                     broadcast_axes);
  }
  for (const char letter : result.letters) {
    if (std::ranges::count(result.letters, letter) > 1 ||
        letters.find(letter) == std::string::npos) {
      fail<ValueError>("einsum: output subscript '{}' of '{}' is repeated or is in no input",
                       letter, subscripts);
    }
  }
  labels.result = result.labels(broadcast_axes);
  return labels;
}

}  // namespace lazyfire::detail
