// Fits the register model's terms to a corpus by simulated annealing. The loss
// is the capped relative error, plus penalties for predicting the wrong
// occupancy and for moving a term far from its default.
#include "Fit.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <random>

namespace kopt::bench {

static bool hasSameOccupancy(const Arch &arch, int64_t one, int64_t other) {
  return computeOccupancy(arch, {256, one}).blocksPerSM ==
         computeOccupancy(arch, {256, other}).blocksPerSM;
}

Accuracy
scoreEstimates(const Corpus &corpus, const Arch &arch,
               llvm::function_ref<RegisterEstimate(const Sample &)> estimate) {
  Accuracy accuracy;
  std::vector<double> errors;
  double share = 1.0 / corpus.samples.size();
  for (const Sample &sample : corpus.samples) {
    RegisterEstimate guess = estimate(sample);
    int64_t truth = sample.truth.registers;
    errors.push_back(std::abs(static_cast<double>(guess.registers - truth)) /
                     truth);
    accuracy.sameOccupancy +=
        share * hasSameOccupancy(arch, guess.registers, truth);
    accuracy.inRange +=
        share * (guess.range.low <= truth && truth <= guess.range.high);
    accuracy.sharedExact +=
        share * (sample.sharedBytes == sample.truth.sharedBytes);
  }
  llvm::sort(errors);
  accuracy.median = errors[errors.size() / 2];
  accuracy.ninetieth = errors[errors.size() * 9 / 10];
  return accuracy;
}

namespace {
struct Term {
  const char *name;
  double RegisterModel::*field;
  double step;
};
} // namespace

#define TERM(name, step) {#name, &RegisterModel::name, step}
static constexpr Term terms[] = {
    TERM(reserved, 0.25),     TERM(packing, 0.01),
    TERM(pairPacking, 0.01),  TERM(addressPacking, 0.05),
    TERM(halfPacking, 0.05),  TERM(drainShare, 0.05),
    TERM(uniformShare, 0.05), TERM(cheapShare, 0.05),
    TERM(hoisting, 0.025),    TERM(looseness, 0.05),
    TERM(slackLimit, 1),      TERM(insistence, 0.01),
    TERM(scratchHalving, 4),  TERM(divide32, 0.5),
    TERM(divide64, 0.5),      TERM(floatDivide, 0.5),
    TERM(floatRoot, 0.5),     TERM(doubleDivide, 0.5),
    TERM(doubleRoot, 0.5),    TERM(call, 0.5)};
#undef TERM

static double lossOf(const Corpus &corpus, const Arch &arch,
                     const RegisterModel &model) {
  // A larger error counts no more than one of this size.
  constexpr double largeError = 0.2;
  constexpr double wrongOccupancyCost = 0.3;
  // Keeps a term near its default unless many kernels agree on another value.
  constexpr double costPerStep = 0.2;
  double loss = 0;
  for (const Term &term : terms)
    loss += costPerStep *
            std::abs(model.*term.field - RegisterModel().*term.field) /
            term.step;
  for (const Sample &sample : corpus.samples) {
    int64_t guess =
        estimateRegisters(sample.profile, arch, sample.bounds, model).registers;
    double error =
        std::abs(static_cast<double>(guess - sample.truth.registers)) /
        sample.truth.registers;
    loss += std::min(error / largeError, 1.0) +
            wrongOccupancyCost *
                !hasSameOccupancy(arch, guess, sample.truth.registers);
  }
  return loss;
}

RegisterModel fitModel(const Corpus &corpus, const Arch &arch) {
  constexpr unsigned moves = 12000;
  // Estimates are whole numbers, so the loss has many shallow local minima. To
  // escape them, a move may raise it by this much at first, and by nothing at
  // the end.
  double tolerance = 0.002 * corpus.samples.size();
  // NOLINTNEXTLINE(bugprone-random-generator-seed): fits must repeat.
  std::mt19937 random(1);
  RegisterModel current;
  double currentLoss = lossOf(corpus, arch, current);
  for (unsigned move = 0; move < moves; ++move) {
    // Terms trade against each other, so each move changes several at once.
    RegisterModel model = current;
    for (unsigned count = 1 + random() % 3; count > 0; --count) {
      const Term &term = terms[random() % std::size(terms)];
      model.*term.field = std::max(
          model.*term.field + (static_cast<int>(random() % 7) - 3) * term.step,
          0.0);
    }
    double allowed =
        tolerance * (moves - move) / moves * (random() % 100) / 100;
    if (double loss = lossOf(corpus, arch, model);
        loss < currentLoss + allowed) {
      current = model;
      currentLoss = loss;
    }
  }
  return current;
}

std::string describe(const RegisterModel &model) {
  Strings fields;
  for (const Term &term : terms)
    fields.push_back(
        llvm::formatv(".{0} = {1:f3}", term.name, model.*term.field));
  return "{" + llvm::join(fields, ", ") + "}";
}

} // namespace kopt::bench
