// Terms for the values that the lifter does not compute, such as the result of
// a float addition or of an atomic.
//
// Each is an uninterpreted function, so all that a proof can use of it is its
// range, and that equal operands give equal results. The operands therefore say
// who agrees on the value: one that is given the block's ids and the loop
// counters, but no thread id, is the same in all threads of a block. Too many
// operands only lose proofs. Leaving one out claims an equality, which the
// caller must justify.
#pragma once

#include "Model/Lift/EventRecorder.h"
#include "llvm/ADT/StringMap.h"

namespace kopt::lift {

class UnknownValues {
public:
  UnknownValues(SyncModel &model, const EventRecorder &recorder)
      : model(model), recorder(recorder) {}

  /// The same function wherever `name` and `bits` are the same.
  Term named(const Twine &name, ArrayRef<Term> operands, unsigned bits) {
    const Symbol *&symbol = functions[(name + ":" + Twine(bits)).str()];
    if (!symbol) {
      symbol =
          model.pool.declare({name.str(), Interval::ofSigned(bits), OnData});
      model.origins[symbol] = {SymbolOrigin::Kind::Operation};
    }
    return model.pool.apply(symbol, operands);
  }

  /// A new function, which is unrelated to any other.
  Term fresh(ArrayRef<Term> operands, Interval range) {
    const Symbol *symbol = model.pool.declare({"value", range, OnData});
    model.origins[symbol] = {SymbolOrigin::Kind::Unconstrained};
    return model.pool.apply(symbol, operands);
  }

  /// A new value, on which those threads of a block agree that are in the same
  /// iteration and have equal `keys`.
  Term perBlock(Interval range, ArrayRef<Term> keys = {}) {
    Terms operands = model.blockVariables;
    llvm::append_range(operands, recorder.counters());
    llvm::append_range(operands, keys);
    return fresh(operands, range);
  }

  /// A new value that may differ in every thread and iteration.
  Term perThread(Interval range, ArrayRef<Term> keys = {}) {
    Terms operands = model.threadVariables;
    llvm::append_range(operands, keys);
    return perBlock(range, operands);
  }

private:
  SyncModel &model;
  const EventRecorder &recorder;
  llvm::StringMap<const Symbol *> functions;
};

} // namespace kopt::lift
