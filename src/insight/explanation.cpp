// An explanation as text.
#include <fmt/core.h>

#include "lazyfire/explain.h"

namespace lazyfire {
namespace {

// Wraps the items under their label.
std::string labelled_list(std::string_view label, const std::vector<std::string>& items) {
  constexpr std::size_t line_width = 100;
  std::string text;
  std::string line = fmt::format("   {:<9}", label);
  const std::size_t margin = line.size();
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string item = items[i] + (i + 1 < items.size() ? "," : "");
    if (line.size() > margin && line.size() + 1 + item.size() > line_width) {
      text += line + '\n';
      line.assign(margin, ' ');
    }
    line += ' ' + item;
  }
  return items.empty() ? text : text + line + '\n';
}

std::string labelled_text(std::string_view label, const std::string& text) {
  return text.empty() ? text : labelled_list(label, {text});
}

}  // namespace

std::string to_string(const Explanation& explanation) {
  if (explanation.steps.empty()) return "Nothing to run: these arrays are in memory already.\n";
  constexpr std::string_view kinds[] = {"kernel", "library call", "copy"};
  std::string text;
  int number = 0;
  for (const Explanation::Step& step : explanation.steps) {
    text += fmt::format("{}. {} {}\n", ++number, kinds[static_cast<int>(step.kind)], step.name);
    text += labelled_list("computes", step.operations);
    text += labelled_text("runs", step.detail);
    text += labelled_list("stores", step.outputs);
    text += labelled_text("because", step.reason);
  }
  return text;
}

}  // namespace lazyfire
