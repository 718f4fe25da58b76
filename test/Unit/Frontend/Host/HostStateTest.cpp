#include "Frontend/Host/HostState.h"
#include "Frontend/Host/LaunchConfig.h"

#include <gtest/gtest.h>

using namespace kopt;
using namespace kopt::host;

static Expr parse(StringRef text) { return llvm::cantFail(Expr::parse(text)); }

static std::string textAt(const State &state, const Place &place) {
  return Memory::read(state, place).integer().str();
}

TEST(HostState, ForgettingGivesANewSymbol) {
  Memory memory;
  State state;
  Place grid = memory.allocate("grid");
  memory.forget(state, grid);
  memory.write(state, grid.at("y"), Expr(1));
  EXPECT_EQ(textAt(state, grid.at("x")), "grid.x");
  EXPECT_EQ(textAt(state, grid.at("y")), "1");
  memory.forget(state, grid);
  EXPECT_EQ(textAt(state, grid.at("y")), "grid'2.y");
}

TEST(HostState, AnUntrackedWriteReachesOnlyEscapedObjects) {
  Memory memory;
  State state;
  Place local = memory.allocate("local"), shared = memory.allocate("shared");
  memory.write(state, local, Expr(1));
  memory.write(state, shared, Expr(2));
  state.escaped.insert(shared.object);
  memory.write(state, Place(), Expr(3));
  EXPECT_EQ(textAt(state, local), "1");
  EXPECT_EQ(textAt(state, shared), "shared");
}

TEST(HostState, JoinKeepsAChoiceAndTheCommonFacts) {
  Memory memory;
  Place threads = memory.allocate("threads");
  Expr isLarge = parse("n > 100");
  State large;
  large.assume(parse("m > 0"));
  State small = large;
  large.assume(isLarge);
  small.assume(isLarge.negated());
  memory.write(large, threads, Expr(256));
  memory.write(small, threads, Expr(64));

  State joined = memory.join(large, small, isLarge);
  Expr choice = Memory::read(joined, threads).integer();
  EXPECT_EQ(choice.str(), Expr::select(isLarge, 256, 64).str());
  EXPECT_EQ(large.simplify(choice).constant(), 256);
  ASSERT_EQ(joined.facts.size(), 1U);
  EXPECT_EQ(joined.facts[0].str(), "m > 0");
  EXPECT_EQ(textAt(memory.join(large, small), threads), "threads");
}

TEST(HostState, OnlyAConstantOffsetStaysExact) {
  Place first = Place{1}.at("0");
  EXPECT_EQ(advance(first, 2).path, "2/");
  EXPECT_FALSE(advance(first, Expr::symbol("i")).isExact);
}

TEST(LaunchConfig, ReadsTheBlockAndTheCluster) {
  Memory memory;
  State state;
  Place config = memory.allocate("config"),
        attributes = memory.allocate("attrs");
  memory.write(state, config, Value::zero());
  memory.write(state, config.at("blockDim").at("x"), Expr(128));
  memory.write(state, config.at("numAttrs"), Expr(2));
  memory.write(state, config.at("attrs"), Value::pointerTo(attributes.at("0")));
  constexpr int64_t clusterDimension = 4;
  Place second = attributes.at("1");
  memory.write(state, second.at("id"), Expr(clusterDimension));
  memory.write(state, second.at("val").at("clusterDim").at("x"), Expr(2));

  Launch launch = readConfiguration(state, config);
  EXPECT_EQ(launch.block[0].constant(), 128);
  ASSERT_TRUE(launch.cluster);
  EXPECT_EQ((*launch.cluster)[0].constant(), 2);
  EXPECT_FALSE(launch.overlapsPrevious);
}
