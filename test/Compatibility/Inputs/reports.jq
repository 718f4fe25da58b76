# Ways to compare two JSON reports.

# Each field that is written, as "kernels.resources.registers: number".
def fields:
  [paths as $path
   | "\($path | map(strings) | join(".")): \(getpath($path) | type)"] | unique;

# Whether every value of $old is in the input, in the same place.
def holds($old):
  . as $new
  | all($old | paths(type != "object" and type != "array");
        . as $path | ($old | getpath($path)) == ($new | getpath($path)));

# What a user may rely on. Wording, estimates and witnesses are free to improve.
def faults:
  [.diagnostics[] | select(.severity == "error")
   | {id, kernel, line: .location.line, fingerprint, baseline_state,
      suppressed: .suppressed.reason}] | sort;
def verdicts: [.kernels[] | {name, verdict: .sync.verdict}] | sort;
def launches:
  [.kernels[] | {name, arch, gpu} + (.resources | {static_shared_bytes, buffers})
   + {launches: [.launches[] | {block, grid, source, cluster, dynamic_shared_bytes}]}] | sort;
def occupancies:
  [.kernels[] | {name, registers: .resources.registers} + (.launches[] | {occupancy, waves})]
  | sort;

def same($old; view): view == ($old | view) or error({now: view, was: ($old | view)} | tojson);

# Whether the input says what $old did, and has all of its fields.
def agrees($old):
  (($old | fields) - fields | . == [] or error("no longer written: \(.)"))
  and same($old; faults) and same($old; verdicts) and same($old; launches);
