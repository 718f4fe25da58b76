// The `pipe` dialect. The numbers of its enumerations are those of
// Target/Ascend.h and Semantics/Pipes.h.
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Pipe_Dialect : Dialect {
  let name = "pipe";
  let cppNamespace = "::kopt::pipe";
  let summary = "Work on the pipes of an Ascend core, and its synchronisation";
  let description = [{
    A kernel is a function with the attribute `pipe.kernel`, which says which
    cores make up a block: `"vector"`, `"cube"`, `"mix_1_1"` or `"mix_1_2"`.
    `pipe.arch` may name its target. Its `memref` arguments are in global
    memory. [Ascend](ascend.md) gives the meaning of each operation under its
    name in Ascend C.
  }];
  let hasOperationAttrVerify = 1;
}

class Pipe_Enum<string name, string summary, list<string> words>
    : I32EnumAttr<name, summary,
                  !foreach(index, !range(words),
                           I32EnumAttrCase<!toupper(words[index]), index,
                                           words[index]>)> {
  let cppNamespace = "::kopt::pipe";
}

def Pipe_Unit : Pipe_Enum<"Unit", "a pipe",
    ["S", "V", "M", "MTE1", "MTE2", "MTE3", "ALL", "FIX", "MATMUL0", "MATMUL1",
     "MATMUL2", "MATMUL3"]>;
def Pipe_Memory : Pipe_Enum<"Memory", "an on-chip memory",
    ["UB", "L1", "L0A", "L0B", "L0C"]>;
def Pipe_Reach : Pipe_Enum<"Reach", "the memory that a data barrier waits for",
    ["ALL", "DDR", "UB"]>;
def Pipe_Party : Pipe_Enum<"Party", "the cores of a barrier",
    ["vectors", "all", "software", "software_all"]>;
def Pipe_Update : Pipe_Enum<"Update", "an atomic mode",
    ["none", "add", "max", "min"]>;
def Pipe_Reset : Pipe_Enum<"Reset", "what happens to a `TPipe` or a `TBufPool`",
    ["reset_pipe", "create_pipe", "destroy_pipe", "create_pool", "reset_pool"]>;
def Pipe_Query : Pipe_Enum<"Query", "a question about the core",
    ["index", "block_count", "is_cube", "sub_index", "sub_count", "runs",
     "declare_mix"]>;

class Pipe_Op<string mnemonic, string brief, dag operands = (ins),
              string format = "", list<Trait> traits = []>
    : Op<Pipe_Dialect, mnemonic, traits> {
  let summary = brief;
  let arguments = operands;
  let assemblyFormat = format # " attr-dict";
}

def Pipe_AllocOp : Pipe_Op<"alloc", "An on-chip buffer: `InitBuffer`",
                           (ins Pipe_Memory:$memory)> {
  let description = [{
    ```mlir
    %tile = pipe.alloc UB : memref<1024xf32>
    ```
  }];
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "$memory attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Pipe_WorkOp : Pipe_Op<"work", "One instruction of a pipe", (ins), "",
                          [AttrSizedOperandSegments]> {
  let description = [{
    It reads all of each input and writes all of each output; a
    `memref.subview` names a part. With `accumulates`, it is an `Mmad` that adds
    to its output.

    ```mlir
    pipe.work MTE2 ins(%x : memref<1024xf32>) outs(%tile : memref<1024xf32>)
    ```
  }];
  let arguments = (ins Pipe_Unit:$pipe, Variadic<AnyStridedMemRef>:$inputs,
                       Variadic<AnyStridedMemRef>:$outputs,
                       UnitAttr:$accumulates);
  let assemblyFormat = [{
    $pipe (`accumulates` $accumulates^)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    (`outs` `(` $outputs^ `:` type($outputs) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Pipe_BufferOp : Pipe_Op<"buffer",
    "The address of `count` on-chip buffers, or with 0 of the whole memory",
    (ins Pipe_Memory:$memory, Index:$count, Index:$bytes),
    "$memory `,` $count `,` $bytes"> {
  let results = (outs Index:$address);
}

def Pipe_AccessOp : Pipe_Op<"access", "An access by address",
    (ins Pipe_Unit:$pipe, I32Attr:$flags, Index:$address, Index:$bytes,
         Index:$rows, Index:$stride, Index:$sure),
    "$pipe `,` $flags `,` $address `,` $bytes `,` $rows `,` $stride `,` $sure"> {
  let description = [{
    It touches `rows` runs of `bytes`, `stride` apart, and certainly the first
    `sure` bytes of each. `flags` has 1 for a read and 2 for a write. A scalar
    read gives the value. Ascend C lifts to this form.
  }];
  let results = (outs Index:$value);
  let hasVerifier = 1;
}

def Pipe_CoreOp : Pipe_Op<"core", "`GetBlockIdx` and its kin",
    (ins Pipe_Query:$query, Optional<Index>:$operand),
    "$query (`(` $operand^ `)`)?"> {
  let description = [{
    ```mlir
    %block = pipe.core index
    ```
  }];
  let results = (outs Index:$result);
}

class Pipe_FlagOp<string mnemonic, string brief>
    : Pipe_Op<mnemonic, brief,
              (ins Pipe_Unit:$pipe, Pipe_Unit:$other, Index:$id),
              "$pipe `->` $other `,` $id"> {
  let hasVerifier = 1;
}
def Pipe_SetFlagOp : Pipe_FlagOp<"set_flag", "`SetFlag`">;
def Pipe_WaitFlagOp : Pipe_FlagOp<"wait_flag", "`WaitFlag`">;

def Pipe_BarrierOp : Pipe_Op<"barrier", "`PipeBarrier`", (ins Pipe_Unit:$pipe),
                             "$pipe">;
def Pipe_DataBarrierOp : Pipe_Op<"data_barrier", "`DataSyncBarrier`",
                                 (ins Pipe_Reach:$other), "$other">;
def Pipe_LockOp : Pipe_Op<"lock", "`Mutex::Lock`",
                          (ins Pipe_Unit:$pipe, Index:$id), "$pipe `,` $id">;
def Pipe_UnlockOp : Pipe_Op<"unlock", "`Mutex::Unlock`",
                            (ins Pipe_Unit:$pipe, Index:$id), "$pipe `,` $id">;

// A queue is a `pipe.buffer`, with a producer and a consumer.
class Pipe_GetOp<string mnemonic, string brief>
    : Pipe_Op<mnemonic, brief,
              (ins Pipe_Unit:$pipe, Pipe_Unit:$other, Index:$queue),
              "$pipe `->` $other `,` $queue"> {
  let results = (outs Index:$address);
}
class Pipe_PutOp<string mnemonic, string brief>
    : Pipe_Op<mnemonic, brief,
              (ins Pipe_Unit:$pipe, Pipe_Unit:$other, Index:$address,
                   Index:$queue),
              "$pipe `->` $other `,` $address `,` $queue">;
def Pipe_TakeOp : Pipe_GetOp<"take", "`AllocTensor` on a `pipe.buffer`">;
def Pipe_EnqueueOp : Pipe_PutOp<"enqueue", "`EnQue`">;
def Pipe_DequeueOp : Pipe_GetOp<"dequeue", "`DeQue`">;
def Pipe_FreeOp : Pipe_PutOp<"free", "`FreeTensor`">;

class Pipe_CrossOp<string mnemonic, string brief>
    : Pipe_Op<mnemonic, brief,
              (ins Pipe_Unit:$pipe, ConfinedAttr<I32Attr, [IntNonNegative,
                                                           IntMaxValue<255>]>:$other,
                   Index:$id),
              "$pipe `mode` $other `,` $id">;
def Pipe_CrossSetOp : Pipe_CrossOp<"cross_set", "`CrossCoreSetFlag`">;
def Pipe_CrossWaitOp : Pipe_CrossOp<"cross_wait", "`CrossCoreWaitFlag`">;

def Pipe_SyncAllOp : Pipe_Op<"sync_all", "`SyncAll`",
    (ins Pipe_Party:$other, Optional<Index>:$cores), "$other (`,` $cores^)?">;
def Pipe_SlotSetOp : Pipe_Op<"slot_set", "`IBSet`",
    (ins Index:$core, Index:$event), "$core `,` $event">;
def Pipe_SlotWaitOp : Pipe_Op<"slot_wait", "`IBWait`",
    (ins Index:$core, Index:$event), "$core `,` $event">;
def Pipe_InitOrderOp : Pipe_Op<"init_order", "`InitDetermineComputeWorkspace`">;
def Pipe_WaitPreviousOp : Pipe_Op<"wait_previous", "`WaitPreBlock`">;
def Pipe_NotifyNextOp : Pipe_Op<"notify_next", "`NotifyNextBlock`">;

def Pipe_WaitTaskOp : Pipe_Op<"wait_task", "`WaitPreTaskEnd`">;
def Pipe_StartTaskOp : Pipe_Op<"start_task",
    "`SetNextTaskStart`, with a vector core's pipe and a cube core's",
    (ins Pipe_Unit:$pipe, Pipe_Unit:$other), "$pipe `,` $other">;

def Pipe_AtomicOp : Pipe_Op<"atomic", "`SetAtomicAdd` and its kin",
                            (ins Pipe_Update:$other), "$other">;
def Pipe_FinishOp : Pipe_Op<"finish",
    "The scalar unit waits for one pipe: `WaitIterateAll`",
    (ins Pipe_Unit:$pipe), "$pipe">;
def Pipe_ReserveIdOp : Pipe_Op<"reserve_id",
    "`AllocEventID`; with `keeps` 0, `FetchEventID`; for `ALL`, `AllocMutexID`",
    (ins Pipe_Unit:$pipe, Pipe_Unit:$other, Index:$keeps),
    "$pipe `->` $other `,` $keeps"> {
  let results = (outs Index:$id);
}
def Pipe_ReleaseIdOp : Pipe_Op<"release_id", "`ReleaseEventID`",
    (ins Pipe_Unit:$pipe, Pipe_Unit:$other, Index:$id),
    "$pipe `->` $other `,` $id">;

def Pipe_QueueDepthOp : Pipe_Op<"queue_depth",
    "The most tensors that a `pipe.buffer` may have enqueued at once",
    (ins Index:$queue, Index:$depth), "$queue `,` $depth">;
def Pipe_TilingDataOp : Pipe_Op<"tiling_data",
    "Marks an argument that the host writes, and no earlier task",
    (ins Index:$address), "$address"> {
  let description = [{
    ```mlir
    %address = memref.extract_aligned_pointer_as_index %tiling : memref<4xi32> -> index
    pipe.tiling_data %address
    ```
  }];
}
def Pipe_DescribeTensorOp : Pipe_Op<"describe_tensor",
    "What the safety verifier needs to know of the next `pipe.access`",
    (ins ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<15>]>:$other,
         Index:$bytes, Index:$is_sized),
    "$other `,` $bytes `,` $is_sized"> {
  let description = [{
    If `is_sized` is not 0, the tensor has `bytes` from the access's address on.
    `other` has 1 if the length must be a multiple of 32 bytes, 2 if the
    address need not be, 4 for scratch space, and 8 if the access may reach
    further than it says.
  }];
}
def Pipe_ResetBuffersOp : Pipe_Op<"reset_buffers",
    "Later buffers may take the memory of earlier ones",
    (ins Pipe_Reset:$other), "$other">;
