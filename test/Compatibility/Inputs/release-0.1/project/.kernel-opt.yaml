# Every key that release 0.1 reads.
arch: sm_90
gpu: Lab card
gpu-file: cards.json
register-source: estimate
maxrregcount: 128
auto-sync: on
kernel: reverse|pick|spread|fill
checks: [occupancy, sync]
sweep: true
trust-assumptions: true
werror: true
baseline: baseline.json
register-tolerance: 4
cache: cache
block: 64
grid: 1
registers: 32
cores: 8
sync-budget: 2
max-local: 0
kernels:
  spread:
    assume:
      - arg1 >= 64
  "fi*":
    block: [256, 1]
    grid: 16
    cluster: 2
    dynamic-smem: 48K
    carve-out: 50
    registers: 40
    min-occupancy: 50%
    max-registers: 36
    max-shared: 32K
