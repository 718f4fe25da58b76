#include "Sync/Ascend/StepTree.h"

namespace kopt::pipes {
namespace {

class TreeBuilder {
public:
  explicit TreeBuilder(const SyncModel &model) : model(model) {}

  /// `depth` counts the loops around the nodes that it returns.
  std::vector<Node> build(ArrayRef<Step> steps, size_t depth) {
    std::vector<Node> nodes;
    while (!steps.empty()) {
      int loop = loopOf(steps.front(), depth);
      Terms open = conditionsOf(steps.front(), depth);
      // The condition that the longest run of steps shares becomes the
      // outermost.
      Node &node = nodes.emplace_back();
      size_t size = 0, before = assumed.size();
      for (Term condition : open)
        if (size_t own = steps
                             .take_while([&](const Step &step) {
                               return llvm::is_contained(
                                   conditionsOf(step, depth), condition);
                             })
                             .size();
            own > size)
          std::tie(size, node.condition) = std::pair(own, condition);
      if (node.condition) {
        assumed.push_back(node.condition);
        node.body = build(steps.take_front(size), depth);
      } else if (loop >= 0) {
        size = steps
                   .take_while([&](const Step &step) {
                     return loopOf(step, depth) == loop;
                   })
                   .size();
        node.loop = loop;
        llvm::append_range(assumed, conjunctsOf(model.loops[loop].running));
        node.body = build(steps.take_front(size), depth + 1);
      } else {
        size = 1;
        node.step = &steps.front();
        for (const Access *access : node.step->accesses)
          node.ownGuards.push_back(
              allOf(*access->bytes->pool, unassumed(access->event->guard)));
      }
      assert(size > 0 && "each node takes at least one step");
      assumed.truncate(before);
      steps = steps.drop_front(size);
    }
    return nodes;
  }

private:
  int loopOf(const Step &step, size_t depth) const {
    SmallVector<int, 4> loops = model.loopsAround(*step.event);
    return depth < loops.size() ? loops[depth] : -1;
  }

  Terms unassumed(Term guard) const {
    Terms conditions = conjunctsOf(guard);
    llvm::erase_if(conditions, [&](Term condition) {
      return condition.isTrue() || llvm::is_contained(assumed, condition);
    });
    return conditions;
  }

  /// What is still to be tested before `step`, or before the next loop around
  /// it.
  Terms conditionsOf(const Step &step, size_t depth) const {
    if (int loop = loopOf(step, depth); loop >= 0)
      return unassumed(model.loops[loop].entry);
    Terms conditions = unassumed(step.event->guard);
    for (const Access *access : step.accesses)
      llvm::erase_if(conditions, [&](Term condition) {
        return !plainlyImplies(access->event->guard, condition);
      });
    return conditions;
  }

  const SyncModel &model;
  /// The conditions of the enclosing nodes.
  Terms assumed;
};

} // namespace

std::vector<Node> buildTree(const SyncModel &model, ArrayRef<Step> steps) {
  return TreeBuilder(model).build(steps, 0);
}

} // namespace kopt::pipes
