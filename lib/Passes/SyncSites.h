// Sites in MLIR: the places between two operations where synchronisation can be
// inserted. A site is named by the operation that follows it.
#pragma once

#include "kernel-opt/Sync/Repair.h"
#include "mlir/IR/Operation.h"

namespace kopt {

/// The sites of device code: each terminator, and each operation that has a
/// memory effect. They are in the order of the text, so a copy of `root`
/// numbers them alike.
std::vector<mlir::Operation *> findSites(mlir::Operation *root);

/// As findSites, for the functions that use the `pipe` dialect.
std::vector<mlir::Operation *> findPipeSites(mlir::Operation *root);

/// The sites that are whole-warp or whole-block barriers.
std::vector<mlir::Operation *> findBarriers(mlir::Operation *root);
/// `None` for anything else, including a barrier with a partial mask or a
/// count.
SyncAction::Level levelOf(mlir::Operation *barrier);

SyncSite describeSite(mlir::Operation *op);

/// Puts a marker before `op`: inline PTX that survives lowering, and that the
/// verifier reads as site `number`.
void markSite(mlir::Operation *op, unsigned number);

/// Splits each `scf.if` around `op` into two with the same condition, the
/// second of which starts at `op`. Returns the outermost second half, or `op`
/// if it is in no `scf.if`.
mlir::Operation *splitGuards(mlir::Operation *op);

/// Inserts the waits, fences and barrier of `action`, in that order.
void insertAction(mlir::Operation *before, const SyncAction &action);

/// The dialects whose operations the functions above create.
void registerSyncDialects(mlir::DialectRegistry &registry);

} // namespace kopt
