# One line for each verdict that is not a fault, as `KERNEL: proved`, and one for each line of the
# test that a fault names, as `KERNEL: fault ID at LINE`.
.diagnostics as $all
| .kernels[]
| . as $kernel
| "\(.name): \(.sync.verdict)" + (
    if .sync.verdict != "fault" then ""
    else
      $all[]
      | select(.kernel == $kernel.name and .severity == "error")
      | " \(.id) at \(., .related[]? | .location | select(.file == $kernel.location.file).line)"
    end)
