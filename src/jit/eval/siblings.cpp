#include "jit/eval/siblings.h"

#include <algorithm>

namespace lazyfire::detail::jit {

std::vector<Node*> sibling_results(const Region& region, std::size_t most) {
  constexpr std::size_t most_visited = 128;
  Node& root = *region.members.back().node;
  if (root.op == Op::Write || !root.fuses() || root.has_had_siblings) return {};
  std::vector<Node*> visited;
  for (const Region::Member& member : region.members) {
    if (member.is_recomputed) visited.push_back(member.node);
  }
  std::vector<Node*> siblings;
  for (std::size_t next = 0; next < visited.size() && siblings.size() < most; ++next) {
    Node& node = *visited[next];
    if (node.stamp != root.stamp && node.is_held() && node.shape == root.shape) {
      if (!node.has_had_siblings) siblings.push_back(&node);
      continue;
    }
    for (const Edge* edge = node.readers; edge != nullptr && visited.size() < most_visited;
         edge = edge->next) {
      Node* const user = edge->user;
      if (user->stamp != root.stamp && user->fuses() && user->op != Op::Write && !user->running &&
          std::ranges::find(visited, user) == visited.end()) {
        visited.push_back(user);
      }
    }
  }
  root.has_had_siblings = !siblings.empty();
  for (Node* sibling : siblings) sibling->has_had_siblings = true;
  return siblings;
}

}  // namespace lazyfire::detail::jit
