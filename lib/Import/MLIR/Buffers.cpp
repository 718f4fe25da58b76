#include "Import/MLIR/Buffers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"

namespace kopt {

using namespace mlir;

bool BufferPlace::isSameBuffer(const BufferPlace &other) const {
  auto globalOf = [](Value value) -> Attribute {
    if (auto global = value.getDefiningOp<memref::GetGlobalOp>())
      return global.getNameAttr();
    auto address = value.getDefiningOp<LLVM::AddressOfOp>();
    return address ? address.getGlobalNameAttr() : Attribute();
  };
  return (buffer == other.buffer && field == other.field) ||
         (globalOf(buffer) && globalOf(buffer) == globalOf(other.buffer));
}

/// The bytes that a GEP with one index adds; unknown for any other.
static Expr bytesAddedBy(LLVM::GEPOp step, HostExpressions &host) {
  Type type = step.getElemType();
  if (step.getIndices().size() != 1 || !type.isIntOrFloat())
    return host.unknown();
  Expr index = step.getDynamicIndices().empty()
                   ? Expr(step.getRawConstantIndices()[0])
                   : host.valueOf(step.getDynamicIndices()[0]);
  return Expr::binary(Expr::Op::Multiply, index,
                      llvm::divideCeil(type.getIntOrFloatBitWidth(), 8));
}

/// Moves `place` back over one operation that keeps the buffer. Returns false
/// if there is none.
static bool stepBack(BufferPlace &place, HostExpressions &host) {
  Operation *op = place.buffer.getDefiningOp();
  auto shift = [&](const Expr &bytes) {
    place.offsetBytes = Expr::binary(Expr::Op::Add, place.offsetBytes, bytes);
  };
  if (!op)
    return false;
  if (auto insert = dyn_cast<LLVM::InsertValueOp>(op)) {
    bool isHere = insert.getPosition() == place.field;
    place.buffer = isHere ? insert.getValue() : insert.getContainer();
    place.field = isHere ? ArrayRef<int64_t>() : place.field;
    return true;
  }
  if (auto extract = dyn_cast<LLVM::ExtractValueOp>(op);
      extract && place.field.empty()) {
    place.buffer = extract.getContainer();
    place.field = extract.getPosition();
    return true;
  }
  if (auto view = dyn_cast<memref::ViewOp>(op))
    shift(host.valueOf(view.getByteShift()));
  if (auto step = dyn_cast<LLVM::GEPOp>(op))
    shift(bytesAddedBy(step, host));
  if (isa<memref::DistinctObjectsOp>(op))
    place.buffer =
        op->getOperand(cast<OpResult>(place.buffer).getResultNumber());
  else if (auto view = dyn_cast<ViewLikeOpInterface>(op))
    place.buffer = view.getViewSource();
  else if (isa<memref::TransposeOp, bufferization::ToBufferOp,
               bufferization::ToTensorOp, LLVM::GEPOp, LLVM::BitcastOp,
               LLVM::AddrSpaceCastOp, UnrealizedConversionCastOp>(op) &&
           op->getNumOperands() > 0)
    place.buffer = op->getOperand(0);
  else
    return false;
  return true;
}

namespace {

/// One way in which several values get their contents at once.
struct Edge {
  SmallVector<Value> to, from;
  bool isDoubtful = true;
};
using Edges = SmallVector<Edge, 2>;

} // namespace

static Edges edgesOfRegions(RegionBranchOpInterface branch) {
  Edges edges;
  SmallVector<RegionSuccessor> successors;
  branch.getSuccessorRegions(RegionBranchPoint::parent(), successors);
  for (const RegionSuccessor &next : successors)
    edges.push_back({next.getSuccessorInputs(),
                     branch.getEntrySuccessorOperands(next),
                     /*isDoubtful=*/next.isParent()});
  for (Region &region : branch->getRegions())
    for (Block &block : region)
      if (auto end =
              dyn_cast<RegionBranchTerminatorOpInterface>(block.back())) {
        successors.clear();
        branch.getSuccessorRegions(end, successors);
        for (const RegionSuccessor &next : successors)
          edges.push_back(
              {next.getSuccessorInputs(), end.getSuccessorOperands(next)});
      }
  return edges;
}

static Edges edgesOfBlock(Block *block) {
  Edges edges;
  for (auto each = block->pred_begin(); each != block->pred_end(); ++each)
    if (auto branch = dyn_cast<BranchOpInterface>((*each)->getTerminator()))
      edges.push_back({ValueRange(block->getArguments()),
                       branch.getSuccessorOperands(each.getSuccessorIndex())
                           .getForwardedOperands()});
  auto function = dyn_cast<FunctionOpInterface>(block->getParentOp());
  if (function && block->isEntryBlock())
    function->getParentOp()->walk([&](CallOpInterface call) {
      auto callee = dyn_cast<SymbolRefAttr>(call.getCallableForCallee());
      if (callee && callee.getLeafReference() == function.getName())
        edges.push_back({ValueRange(block->getArguments()),
                         call.getArgOperands(), /*isDoubtful=*/false});
    });
  return edges;
}

static Edges edgesOfResult(Operation *op) {
  Edges edges;
  if (isa<arith::SelectOp, LLVM::SelectOp>(op)) {
    // Selects on one condition choose together.
    edges.resize(2);
    for (Operation *other : op->getOperand(0).getUsers())
      for (unsigned side = 0; side < 2 && other->getName() == op->getName();
           ++side) {
        edges[side].to.push_back(other->getResult(0));
        edges[side].from.push_back(other->getOperand(side + 1));
      }
  } else if (auto call = dyn_cast<CallOpInterface>(op)) {
    if (auto callee =
            dyn_cast_or_null<FunctionOpInterface>(call.resolveCallable()))
      for (Block &block : callee.getFunctionBody())
        if (block.back().hasTrait<OpTrait::ReturnLike>())
          edges.push_back({op->getResults(), block.back().getOperands()});
  }
  return edges;
}

static Edges edgesInto(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner =
      argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  Edges edges =
      argument ? edgesOfBlock(argument.getOwner()) : edgesOfResult(owner);
  if (auto branch = dyn_cast<RegionBranchOpInterface>(owner))
    llvm::append_range(edges, edgesOfRegions(branch));
  llvm::erase_if(edges, [&](const Edge &edge) {
    return edge.to.size() != edge.from.size() ||
           !llvm::is_contained(edge.to, value);
  });
  return edges;
}

/// How deep in the host's code a value is. The innermost is followed first, so
/// that values of one loop or call are followed together.
static unsigned depthOf(Value value) {
  unsigned depth = 0;
  for (Region *region = value.getParentRegion(); region;
       region = region->getParentRegion())
    depth += 2;
  return depth + isa<OpResult>(value);
}

static bool isSameCase(const BufferCase &a, const BufferCase &b) {
  return llvm::equal(
      a.places, b.places, [](const BufferPlace &x, const BufferPlace &y) {
        return x.isSameBuffer(y) && x.offsetBytes == y.offsetBytes;
      });
}

std::vector<BufferCase> findBuffers(ArrayRef<Value> pointers,
                                    HostExpressions &host) {
  constexpr size_t mostCases = 256;
  std::vector<BufferCase> cases;
  auto add = [&](BufferCase next) {
    for (BufferPlace &place : next.places)
      while (stepBack(place, host)) {
      }
    if (llvm::none_of(cases, [&](const BufferCase &known) {
          return isSameCase(known, next);
        }))
      cases.push_back(std::move(next));
  };
  add({llvm::map_to_vector(pointers,
                           [](Value value) { return BufferPlace{value}; })});
  // A case stays even when it is followed further. It then says no more than
  // that its values are different buffers, as for a caller that is not seen.
  for (size_t index = 0; index < cases.size(); ++index) {
    if (cases.size() > mostCases) {
      BufferCase anything{{}, /*isDoubtful=*/true};
      for (size_t count = 0; count < pointers.size(); ++count)
        anything.places.push_back({pointers[0], host.unknown()});
      return {cases[0], anything};
    }
    Edges edges;
    unsigned depth = 0;
    for (const BufferPlace &place : cases[index].places)
      if (depthOf(place.buffer) > depth)
        if (Edges own = edgesInto(place.buffer); !own.empty()) {
          edges = std::move(own);
          depth = depthOf(place.buffer);
        }
    for (const Edge &edge : edges) {
      BufferCase next = cases[index];
      next.isDoubtful |= edge.isDoubtful;
      for (BufferPlace &place : next.places)
        if (const Value *to = llvm::find(edge.to, place.buffer);
            to != edge.to.end())
          place.buffer = edge.from[to - edge.to.begin()];
      add(std::move(next));
    }
  }
  return cases;
}

} // namespace kopt
