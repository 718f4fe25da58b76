# A line for each kernel of a report, and one for each assumption of a proof.
def extents: if . then join(",") else "open" end;
. as $report | .kernels[] | . as $kernel
| ([$report.diagnostics[] | select(.kernel == $kernel.name and .severity == "error") | .id]
   | unique | map(" " + .) | join("")) as $faults
| if .sync.verdict == "unknown" then
    "\(.name): unknown at line \(.sync.location.line): \(.sync.reason)"
  else
    "\(.name): \(.sync.verdict)\($faults); block \(.launches[0].block | extents); "
      + "grid \(.launches[0].grid | extents); shared \(.resources.static_shared_bytes)",
    "  " + (.sync.assumptions // [])[]
  end
