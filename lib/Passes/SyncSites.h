// The places in MLIR where synchronisation can go, and putting it there.
#pragma once

#include "kernel-opt/Sync/Repair.h"
#include "mlir/IR/Operation.h"

namespace kopt {

/// The operations of device code before which a site lies, in the order of the
/// text. It is the same for a copy of `root`.
std::vector<mlir::Operation *> findSites(mlir::Operation *root);

/// The same in the functions that use the `pipe` dialect.
std::vector<mlir::Operation *> findPipeSites(mlir::Operation *root);

/// The plain warp and block barriers of device code, in the same way.
std::vector<mlir::Operation *> findBarriers(mlir::Operation *root);
SyncAction::Level levelOf(mlir::Operation *barrier);

SyncSite describeSite(mlir::Operation *op);

/// Puts the mark of site `number` before `op`.
void markSite(mlir::Operation *op, unsigned number);

/// Cuts the `scf.if`s around `op` in two just before it. Returns the outermost
/// second half, or `op` if there is none.
mlir::Operation *splitGuards(mlir::Operation *op);

void insertAction(mlir::Operation *before, const SyncAction &action);

void registerSyncDialects(mlir::DialectRegistry &registry);

} // namespace kopt
