# Checks a CMake project's kernels, with no GPU. Copy this to .github/workflows/kernels.yml and
# check-kernels to ci/, and set the repository variable KERNEL_OPT_URL to a release tarball.
name: kernels
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.0-devel-ubuntu22.04
    steps:
      - run: apt-get update && apt-get install -y cmake curl git
      - uses: actions/checkout@v4
      - name: Install kernel-opt
        env:
          KERNEL_OPT_URL: ${{ vars.KERNEL_OPT_URL }}
        run: |
          mkdir -p "$RUNNER_TEMP/kernel-opt"
          curl -fsSL "$KERNEL_OPT_URL" | tar -xz --strip-components=1 -C "$RUNNER_TEMP/kernel-opt"
          echo "$RUNNER_TEMP/kernel-opt/bin" >> "$GITHUB_PATH"
      - name: Check the kernels
        run: |
          cmake -S . -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
          ci/check-kernels build kernels.json kernels.sarif
      - name: Upload the findings
        # The step before fails on a new fault, which is when the findings matter most.
        if: ${{ !cancelled() && hashFiles('kernels.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: kernels.sarif
