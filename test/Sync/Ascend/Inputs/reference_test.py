"""Checks reference.py on kernels whose faults are known, and on the generator's idioms."""
import sys

from random_kernels import Sample
from reference import Kernel, Target

TARGET = Target("ascend950", 2)
PROLOGUE = """TPipe pipe; int32_t core = GetBlockIdx(); auto ub = Local(pipe, 2);
    auto gm = Global(z); auto l0c = Local<float, TPosition::CO1>(pipe);"""
MIXED = "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);"
LOOP = "for (int32_t i = 0; i < n; ++i)"
LOAD, USE, STORE = "DataCopy(ub, gm, TILE);", "Abs(ub, ub, TILE);", "DataCopy(gm, ub, TILE);"
WRITE, READ = f"if (core == 0) {{ {STORE} }}", f"if (core == 1) {{ {LOAD} }}"
SET, WAIT = "SetFlag<HardEvent::MTE2_V>(0);", "WaitFlag<HardEvent::MTE2_V>(0);"

# A correct kernel, and for each fault a replacement that causes it. They run with n = 15.
CASES = [
    (f"{LOAD} {SET} {WAIT} {USE}",
     [("MTE2_V", "MTE3_V", "pipe-race"), (SET, "", "sync-deadlock"), ("(0)", "(8)", "sync-invalid"),
      (f"{WAIT} {USE}", "", "flag-unpaired"),
      (f"{SET} {WAIT}", f"{SET} {SET} {WAIT} {WAIT}", "flag-unpaired")]),
    (f"{USE} PipeBarrier<PIPE_V>(); {USE}",
     [("_V", "_MTE2", "pipe-race"), ("_V", "_S", "sync-invalid")]),
    (f"{LOAD} DataSyncBarrier<MemDsbT::UB>(); {USE}", [("::UB", "::DDR", "pipe-race")]),
    (f"""TQue<TPosition::VECIN, 2> q; pipe.InitBuffer(q, 2, 1024);
         ub = q.AllocTensor<float>(); {LOAD} q.EnQue(ub);
         {LOOP} {{ ub = q.AllocTensor<float>(); {LOAD} q.EnQue(ub);
                   ub = q.DeQue<float>(); {USE} q.FreeTensor(ub); }}
         q.DeQue<float>();""",
     [("VECIN", "VECOUT", "pipe-race"), ("q, 2", "q, 1", "sync-deadlock"),
      ("2>", "1>", "sync-invalid"), ("  q.DeQue<float>();", "", "flag-unpaired"),
      ("FreeTensor(ub);", f"FreeTensor(ub); PipeBarrier<PIPE_V>(); {USE}", "pipe-race")]),
    (f"""Mutex::Lock<PIPE_MTE2>(0); {LOAD} Mutex::Unlock<PIPE_MTE2>(0);
         Mutex::Lock<PIPE_V>(0); {USE} Mutex::Unlock<PIPE_V>(0);""",
     [("V>(0)", "V>(1)", "pipe-race"), ("(0)", "(28)", "sync-invalid"),
      ("Mutex::Unlock<PIPE_V>(0);", "", "flag-unpaired")]),
    (f"{WRITE} CrossCoreSetFlag<0, PIPE_MTE3>(10); CrossCoreWaitFlag<0, PIPE_MTE2>(10); {READ}",
     [("MTE3", "V", "core-race"), ("MTE2", "V", "core-race"), ("10", "11", "sync-invalid")]),
    (f"""{MIXED} if (ASCEND_IS_AIV) {{
         {WRITE} CrossCoreSetFlag<1, PIPE_MTE3>(0); CrossCoreWaitFlag(0); {READ} }}""",
     [("== 1", "== 2", "core-race")]),
    (f"""{MIXED} {LOOP} {{ if (ASCEND_IS_AIC) {{ CrossCoreSetFlag<2, PIPE_FIX>(0); }}
                           if (ASCEND_IS_AIV) {{ CrossCoreWaitFlag(0); }} }}""",
     [("< n", "< n + 1", "sync-invalid"), ("CrossCoreWaitFlag(0);", "", "flag-unpaired")]),
    (f"""{MIXED} if (ASCEND_IS_AIC && core == 0) {{
         Store(gm, l0c); CrossCoreSetFlag<4, PIPE_FIX>(19); }}
         if (ASCEND_IS_AIV && core == 1) {{ CrossCoreWaitFlag<4, PIPE_S>(3); {LOAD} }}""",
     [("19", "3", "sync-deadlock"), ("PIPE_FIX", "PIPE_S", "core-race")]),
    (f"{MIXED} if (core == 0) {{ Store(gm, l0c); }} SyncAll<false>(); {READ}",
     [("<false>", "", "core-race")]),
    (f"{WRITE} SyncAll(gm, ub); {READ}",
     [("SyncAll(gm, ub);", "", "core-race"), ("(gm, ub)", "(gm, ub, 3)", "sync-deadlock")]),
    (f"""if (core == 0) {{ {STORE} IBSet(gm, ub, 0, 0); }}
         if (core == 1) {{ IBWait(gm, ub, 0, 0); {LOAD} }}""",
     [("IBSet(gm, ub, 0, 0);", f"IBSet(gm, ub, 0, 0); {STORE}", "core-race"),
      ("Wait(gm, ub, 0", "Wait(gm, ub, 1", "sync-invalid")]),
    (f"""InitDetermineComputeWorkspace(gm, ub);
         {LOOP} {{ WaitPreBlock(gm, ub); {STORE} NotifyNextBlock(gm, ub); }}""",
     [("InitDetermineComputeWorkspace(gm, ub);", "", "sync-invalid"),
      ("< n", "< n - core", "sync-deadlock"), ("; }", f"; {STORE} }}", "core-race")]),
    (f"SetAtomicAdd<float>(); {STORE} SetAtomicNone();",
     [("SetAtomicAdd<float>();", "", "core-race")]),
    (f"WaitPreTaskEnd(); {WRITE} SetNextTaskStart();",
     [("Start", "Start<PIPE_V, PIPE_FIX>", "task-race"),
      ("WaitPre", f"{WRITE} PipeBarrier<PIPE_ALL>(); WaitPre", "task-race"),
      ("SetNextTaskStart();", "if (core == 0) { SetNextTaskStart(); }", "sync-invalid")]),
]


def main():
    checks = []
    for body, twins in CASES:
        checks += [(body, set()), *[(body.replace(old, new), {fault}) for old, new, fault in twins]]
    problems = [f"expected {expected}, found {found}:\n{body}" for body, expected in checks
                if (found := Kernel(PROLOGUE + body, TARGET).faults(15)) != expected]
    # The copy has not started when the scalar unit reaches its write, which must still wait for it.
    chain = f"{LOAD} ub.SetValue(0, 1.0); {STORE.replace('gm', 'gm[(core + 1) * TILE]')}"
    twin = chain.replace("SetValue(0", "SetValue(TILE")
    for body, expected in (chain, set()), (twin, {"pipe-race"}):
        if (found := Kernel(PROLOGUE + body, Target("ascend910b", 2, True)).faults(1)) != expected:
            problems.append(f"expected {expected}, found {found}:\n{body}")
    idioms = [sample for sample in map(Sample, range(200)) if not sample.mutation]
    problems += [f"seed {each.seed} has no mutation, but has {found}" for each in idioms
                 if (found := Kernel(each.body, each.target).faults(4, 3, 1))]
    print(*problems, f"{len(problems)} problems in {len(checks) + len(idioms)} kernels", sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
