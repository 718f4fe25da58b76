// Turns a memory profile into the `bank-conflict` and `uncoalesced-access`
// findings, one for each access of the source.
//
// For a conflict it also searches for padding, such as `tile[32][33]` for
// `tile[32][32]`. Each candidate is applied to the sampled requests of every
// access to the array, and the first that leaves none with a conflict is
// suggested. Requests that were not sampled may still conflict.
#include "kernel-opt/Performance/Memory.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>
#include <set>

namespace kopt {
namespace {

using llvm::formatv;

/// `padBytes` after every `rowBytes`.
struct Padding {
  uint64_t rowBytes, padBytes;
};

/// The tracer puts each shared variable at a multiple of this.
constexpr uint64_t variableSpanBytes = 1 << 20;

StringRef nameOf(Access::Kind kind) {
  switch (kind) {
  case Access::Kind::Load:
    return "load";
  case Access::Kind::Store:
    return "store";
  case Access::Kind::Atomic:
    return "atomic";
  }
  llvm_unreachable("every kind of access is handled");
}

class AccessReporter {
public:
  AccessReporter(const LaneTracer &tracer, const MemoryProfile &profile,
                 const Arch &arch)
      : tracer(tracer), profile(profile), arch(arch) {
    for (const Access &access : tracer.accesses)
      objects.push_back(objectOf(access));
  }

  void run(MemoryReport &report, std::vector<Diagnostic> &diagnostics) {
    // Unrolling repeats an access; its line gets the worst copy's figures.
    std::map<std::tuple<Location, Space, Access::Kind, unsigned,
                        const llvm::Value *>,
             size_t>
        worst;
    std::vector<size_t *> order;
    for (auto [index, access] : llvm::enumerate(tracer.accesses)) {
      if (!profile.accesses[index].isReached)
        continue;
      Location location = locationOf(*access.instruction);
      // With no line, each instruction stands for itself.
      Location key =
          location ? location : Location{"", static_cast<int64_t>(index)};
      auto [entry, isNew] = worst.try_emplace(
          {key, access.space, access.kind, access.bytes, objects[index]},
          index);
      if (isNew)
        order.push_back(&entry->second);
      else if (severityOf(index) > severityOf(entry->second))
        entry->second = index;
    }
    for (size_t *index : order) {
      const AccessReport &entry =
          report.accesses.emplace_back(describe(*index));
      if (std::optional<Diagnostic> finding = findingFor(*index, entry))
        diagnostics.push_back(std::move(*finding));
    }
  }

private:
  std::pair<int64_t, int64_t> severityOf(size_t index) const {
    return {profile.accesses[index].shared.degree(),
            profile.accesses[index].global.sectors};
  }

  AccessReport describe(size_t index) const {
    const Access &access = tracer.accesses[index];
    const AccessProfile &cost = profile.accesses[index];
    AccessReport entry{locationOf(*access.instruction),
                       access.space == Space::Shared ? "shared" : "global",
                       nameOf(access.kind).str(),
                       objects[index] ? variableName(*objects[index]) : "",
                       access.bytes};
    // Lowering turns a gpu.func's workgroup attributions into globals with
    // these names.
    if (StringRef(entry.variable).starts_with("__wg_"))
      entry.variable =
          "workgroup#" + StringRef(entry.variable).rsplit('_').second.str();
    if (cost.certainty == Certainty::Unknown) {
      entry.caveat = access.isOpaque ? "its lanes' addresses are not modelled"
                                     : "the address depends on data";
    } else if (access.space == Space::Shared) {
      entry.wavefronts = cost.shared.wavefronts;
      entry.conflictDegree = cost.shared.degree();
    } else {
      entry.sectors = cost.global.sectors;
      entry.wastedBytes = cost.global.wastedBytes;
    }
    if (cost.certainty == Certainty::Sampled)
      entry.caveat = "if run-time values are large and suit it";
    return entry;
  }

  /// Whether no access to `object` has a conflict once `move` has changed each
  /// offset, in multiples of `unitBytes`.
  bool removesConflicts(const llvm::Value *object, uint64_t unitBytes,
                        llvm::function_ref<uint64_t(uint64_t)> move) const {
    for (auto [index, access] : llvm::enumerate(tracer.accesses)) {
      if (objects[index] != object || access.space != Space::Shared)
        continue;
      if (unitBytes % access.bytes != 0)
        return false;
      for (WarpRequest request : profile.accesses[index].samples) {
        for (uint64_t &address : request.addresses)
          address = move(address % variableSpanBytes);
        if (sharedCost(request, arch,
                       access.kind == Access::Kind::Load && !access.isMatrix)
                .degree() > 1)
          return false;
      }
    }
    return true;
  }

  /// Tries as the row length the array's declared rows, then the strides
  /// between neighbouring lanes, then the 128 bytes that span the banks once.
  std::optional<Padding> findPadding(size_t index) const {
    constexpr uint64_t bankRunBytes = 128;
    SmallVector<uint64_t> rows;
    if (const auto *variable =
            llvm::dyn_cast_or_null<llvm::GlobalVariable>(objects[index]))
      for (llvm::Type *type = variable->getValueType();
           type->isArrayTy() && type->getArrayElementType()->isArrayTy();
           type = type->getArrayElementType())
        rows.insert(rows.begin(), variable->getDataLayout().getTypeAllocSize(
                                      type->getArrayElementType()));
    std::set<uint64_t> strides;
    assert(!profile.accesses[index].samples.empty() &&
           "a conflict was seen in some request");
    const WarpRequest &request = profile.accesses[index].samples.back();
    for (unsigned lane = 1; lane < warpSize; ++lane)
      if (uint64_t stride =
              request.addresses[lane] - request.addresses[lane - 1];
          request.isActive(lane) && request.isActive(lane - 1) &&
          stride >= 32 && stride < variableSpanBytes)
        strides.insert(stride);
    llvm::append_range(
        rows, llvm::make_range(strides.begin(),
                               std::next(strides.begin(),
                                         std::min<size_t>(strides.size(), 2))));
    rows.push_back(bankRunBytes);
    for (uint64_t rowBytes : rows)
      for (uint64_t padBytes = 4; rowBytes > 0 && padBytes < bankRunBytes;
           padBytes += 4)
        if (removesConflicts(objects[index], std::gcd(rowBytes, padBytes),
                             [&](uint64_t offset) {
                               return offset + offset / rowBytes * padBytes;
                             }))
          return Padding{rowBytes, padBytes};
    return std::nullopt;
  }

  /// Whether `access` picks a row by a subscript of its own. A flat index from
  /// `&tile[0][0]` would reach other elements once the rows are padded.
  static bool picksRow(const Access &access, uint64_t rowBytes) {
    // Inline PTX takes its address as an integer.
    const llvm::Value *pointer = access.address;
    while (const auto *cast = llvm::dyn_cast<llvm::CastInst>(pointer))
      pointer = cast->getOperand(0);
    pointer = pointer->stripPointerCasts();
    bool isConstant = true;
    while (const auto *step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
      const llvm::DataLayout &layout = access.instruction->getDataLayout();
      for (auto level = llvm::gep_type_begin(step);
           level != llvm::gep_type_end(step); ++level)
        if (level.isSequential() &&
            level.getSequentialElementStride(layout) == rowBytes)
          return true;
      isConstant &= step->hasAllConstantIndices();
      pointer = step->getPointerOperand()->stripPointerCasts();
    }
    return isConstant && llvm::isa<llvm::GlobalVariable>(pointer);
  }

  /// The padding as a new declaration, if it lengthens the array's rows, and a
  /// swizzle that does the same in no more memory.
  Strings describeEdits(size_t index, Padding padding) const {
    const auto *variable =
        llvm::dyn_cast_or_null<llvm::GlobalVariable>(objects[index]);
    SmallVector<uint64_t> extents;
    llvm::Type *element = variable ? variable->getValueType() : nullptr;
    for (; element && element->isArrayTy();
         element = element->getArrayElementType())
      extents.push_back(element->getArrayNumElements());
    if (extents.size() < 2)
      return {};
    uint64_t bytes = variable->getDataLayout().getTypeAllocSize(element),
             columns = extents.back();
    if (columns * bytes != padding.rowBytes || padding.padBytes % bytes != 0)
      return {};
    for (auto [access, object] : llvm::zip(tracer.accesses, objects))
      if (object == variable && !picksRow(access, padding.rowBytes))
        return {};
    std::string name = variableName(*variable), declarator = name;
    extents.back() += padding.padBytes / bytes;
    for (uint64_t extent : extents)
      declarator += "[" + std::to_string(extent) + "]";
    constexpr uint64_t mostStaticBytes = 48 << 10;
    Strings edits;
    if (llvm::product_of(extents) * bytes <= mostStaticBytes)
      edits.push_back("declare it as '" + declarator + "'");
    // A swizzle moves whole accesses, and would break up a wmma fragment.
    uint64_t run = padding.padBytes / bytes,
             runs = std::min<uint64_t>(padding.rowBytes, cacheLineBytes) /
                    padding.padBytes;
    if (llvm::isPowerOf2_64(run) && llvm::isPowerOf2_64(columns) && runs > 1 &&
        !tracer.accesses[index].fragment &&
        removesConflicts(variable, padding.padBytes, [&](uint64_t offset) {
          return offset ^ (offset / padding.rowBytes % runs * padding.padBytes);
        }))
      edits.push_back(formatv("{0}keep its size, and index every use as "
                              "'{1}[row][column ^ row % {2}{3}]'",
                              edits.empty() ? "" : "or ",
                              extents.size() > 2 ? name + "[...]" : name, runs,
                              run == 1 ? "" : " * " + std::to_string(run)));
    return edits;
  }

  std::optional<Diagnostic> findingFor(size_t index,
                                       const AccessReport &entry) {
    constexpr int64_t manyLines = 16;
    const AccessProfile &cost = profile.accesses[index];
    std::string what =
        entry.space + " " + entry.kind +
        (entry.variable.empty() ? "" : " of '" + entry.variable + "'");
    Diagnostic finding{"",
                       cost.certainty == Certainty::Exact ? Severity::Warning
                                                          : Severity::Remark,
                       "", "", entry.location};
    if (entry.conflictDegree.value_or(1) > 1) {
      finding.id = "bank-conflict";
      finding.message = formatv(
          "{0} has {1} {2}-way bank conflict", what,
          llvm::is_contained({8, 11, 18}, *entry.conflictDegree) ? "an" : "a",
          *entry.conflictDegree);
      auto [padding, isNew] = paddings.try_emplace(objects[index]);
      if (isNew || !padding->second)
        padding->second = isNew || searches++ < mostSearches
                              ? findPadding(index)
                              : std::nullopt;
      if (padding->second)
        finding.related.push_back(
            {formatv("{0} B of padding after every {1} B removes the conflicts",
                     padding->second->padBytes,
                     grouped(padding->second->rowBytes)),
             entry.location});
      if (padding->second)
        for (const std::string &edit : describeEdits(index, *padding->second))
          finding.related.push_back({edit, entry.location});
      return finding;
    }
    // A broadcast or a lone lane cannot do better than one sector.
    int64_t fetched = sectorBytes * cost.global.sectors;
    bool wastesHalf =
        cost.global.sectors > 2 && 2 * cost.unusedBytes >= fetched;
    if (!entry.sectors || !(wastesHalf || (cost.global.lines >= manyLines &&
                                           cost.global.wastedBytes > 0)))
      return std::nullopt;
    finding.id = "uncoalesced-access";
    int64_t used = fetched - cost.global.wastedBytes;
    finding.message =
        formatv("{0} touches {1} per request where {2} would do, and wastes "
                "{3} of {4} B{5}",
                what, counted(cost.global.sectors, "sector"),
                llvm::divideCeil(used, sectorBytes),
                grouped(cost.global.wastedBytes), grouped(fetched),
                cost.certainty == Certainty::Exact
                    ? ""
                    : ", if its run-time stride is large");
    return finding;
  }

  /// How often a search for padding is repeated after one has failed.
  static constexpr unsigned mostSearches = 8;

  const LaneTracer &tracer;
  const MemoryProfile &profile;
  const Arch &arch;
  std::vector<const llvm::Value *> objects;
  std::map<const llvm::Value *, std::optional<Padding>> paddings;
  unsigned searches = 0;
};

} // namespace

void reportAccesses(const LaneTracer &tracer, const MemoryProfile &profile,
                    const Arch &arch, MemoryReport &report,
                    std::vector<Diagnostic> &diagnostics) {
  AccessReporter(tracer, profile, arch).run(report, diagnostics);
}

} // namespace kopt
