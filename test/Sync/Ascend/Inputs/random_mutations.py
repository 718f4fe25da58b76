"""Makes one small change to the lines of a kernel. The result may or may not have a fault.

A mutation takes the generator, the lines and the index of one, and returns new lines, or None if
it does not apply there. None of them can make an offset negative or take it out of its buffer.
"""
import re

from random_idioms import when

DECLARED = re.compile(r"(?:auto|int32_t) (\w+) =")
ACCESS = re.compile(r"DataCopy|Abs|Duplicate|Store|[GS]etValue")
SYNC = re.compile(r"Flag|Barrier|Mutex::|EnQue|DeQue|FreeTensor|SyncAll|syncGm|Task|Atomic")
OPENER = re.compile(r"SetFlag|Mutex::Lock|EnQue|IBSet")
CLOSER = re.compile(r"WaitFlag|Mutex::Unlock|DeQue|IBWait")
ID = re.compile(r"(?:Flag|ock|IBSet|IBWait)(?:<.*>)?\((?:syncGm, syncUb, )?(?!syncGm|ids)(.*)\);")
OFFSET = re.compile(r"\[\((.*?)\) \* TILE\]")
OTHER_PIPES = {"S": ["V", "MTE2"], "V": ["MTE2", "MTE3", "S"], "MTE2": ["V", "MTE3", "S"],
               "MTE3": ["V", "MTE2", "S"], "FIX": ["M", "MTE2", "S"], "M": ["FIX"],
               "ALL": ["V", "MTE2", "MTE3"]}


def is_call(line):
    """Whether it synchronises or accesses memory, and declares nothing."""
    return (SYNC.search(line) or ACCESS.search(line)) and not DECLARED.match(line)


def replaced(lines, index, *new):
    return [*lines[:index], *new, *lines[index + 1:]]


def substitute(random, lines, index, pattern, choices):
    """Replaces group 1 of one match in the line by one of `choices(that text)`."""
    line = lines[index]
    if matches := list(re.finditer(pattern, line)):
        match = random.choice(matches)
        new = random.choice(choices(match[1]))
        return replaced(lines, index, f"{line[:match.start(1)]}{new}{line[match.end(1):]}")


def drop(random, lines, index):
    if SYNC.search(lines[index]) and is_call(lines[index]):
        return replaced(lines, index)


def drop_pair(random, lines, index):
    """The counts of sets and waits still match, so only a race can show it."""
    if OPENER.search(lines[index]):
        for other in range(index + 1, min(index + 3, len(lines))):
            if CLOSER.search(lines[other]) and is_call(lines[other]):
                return replaced(replaced(lines, other), index)


def insert_near(random, lines, index, line):
    place = index + random.choice([-3, -2, -1, -1, 1, 1, 2, 3])
    if 0 <= place <= len(lines):
        return [*lines[:place], line, *lines[place:]]


def move(random, lines, index):
    if is_call(lines[index]):
        return insert_near(random, replaced(lines, index), index, lines[index])


def repeat(random, lines, index):
    if is_call(lines[index]):
        return insert_near(random, lines, index, lines[index])


def guard(random, lines, index):
    if SYNC.search(lines[index]) and is_call(lines[index]):
        condition = random.choice(["i > 0", "i < 4", "i % 2 == 0", "i + 1 < n", "i != 5", "n > 0",
                                   "n > 1", "m > 0", "core > 0", "core != 1"])
        return replaced(lines, index, *when(condition, [lines[index]]))


def skip_step(random, lines, index):
    """A side, a count or a tensor is handed on unchanged, always or in some iterations."""
    if re.match(r"(side|done|current|other)\d* =", lines[index]):
        condition = random.choice(["i > 0", "i != 2", "i % 2 == 0", "i + 1 < n", "m > 1", None])
        return replaced(lines, index, *(when(condition, [lines[index]]) if condition else []))


def exit_early(random, lines, index):
    if is_call(lines[index]):
        condition = random.choice(["core == 1", "n == 0", "i == 2", "m > 2"])
        return replaced(lines, index, *when(condition, ["return;"]), lines[index])


def change_id(random, lines, index):
    return substitute(random, lines, index, ID,
                      lambda old: [f"{old} + 1", f"{old} + 1", re.sub(r"[^,]+$", "0", old, 1)])


def change_id_everywhere(random, lines, index):
    """Sets and waits stay paired, but an id may leave its range or meet another."""
    if (match := ID.search(lines[index])) and "," not in match[1]:
        new = random.choice([f"{match[1]} + 1", "0", "0", "7", "8", "10", "11", "16"])
        return [line.replace(f"({match[1]});", f"({new});") if ID.search(line) else line
                for line in lines]


def change_pipe(random, lines, index):
    return substitute(random, lines, index, r"PIPE_(\w+)", OTHER_PIPES.get)


def change_event(random, lines, index):
    """Changes one pipe of a HardEvent, in all of its sets and waits."""
    if match := re.search(r"HardEvent::(\w+)_(\w+)", lines[index]):
        pipes, side = list(match.groups()), random.randrange(2)
        pipes[side] = random.choice(OTHER_PIPES[pipes[side]])
        if pipes[0] != pipes[1]:
            return [line.replace(match[0], f"HardEvent::{'_'.join(pipes)}") for line in lines]


def change_scope(random, lines, index):
    """Changes which cores or memories a call covers."""
    return (substitute(random, lines, index, r"CrossCore\w+<(\d)", lambda _: "01234")
            or substitute(random, lines, index, r"MemDsbT::(\w+)", lambda _: ["DDR", "UB"])
            or substitute(random, lines, index, r"SyncAll(<false>|)\(",
                          lambda old: ["" if old else "<false>"]))


def change_offset(random, lines, index):
    return substitute(random, lines, index, OFFSET, lambda old: [
        "0", "i % 2", "shift & 1", f"({old}) + 1", f"({old}) / 2", f"({old}) ^ 1",
        f"({old}) + (shift & 1)", re.sub(r"\b(core|block|sub)\b", "0", old),
        re.sub(r"\bi\b", "0", old), re.sub(r"\bi\b", "(i + 1)", old), old.replace("% 2", "% 3"),
        old.replace("% 3", "% 2")])


def change_trip_count(random, lines, index):
    # Where a trip count is also a pitch, a loop must not run while it is negative.
    has_pitch = any(re.search(r"\* [nm]\b", line) for line in lines)
    return substitute(random, lines, index, r"^for .* < (.*);", lambda old: [
        f"{old} + 1", f"{old} + 1", f"{old} - 1", *([] if has_pitch else [f"{old} + core", "m"])])


def change_limit(random, lines, index):
    """Moves the number in a condition, a queue's depth or buffers, or `usedCores`, by one."""
    if re.match(r"if|count =|TQue|pipe.InitBuffer|SyncAll", lines[index]):
        highest = 3 if "queue" in lines[index] else 99
        return substitute(random, lines, index, r"\b(\d\d?)\b", lambda old: [
            each for each in (int(old) - 1, int(old) + 1) if 1 <= each <= highest])


def change_limit_everywhere(random, lines, index):
    """Lets a producer get one iteration further ahead."""
    if match := re.fullmatch(r"if \((?:i >=|count >) (\d+)\) \{", lines[index]):
        return [re.sub(rf"\b{match[1]}\b", str(int(match[1]) + 1), line)
                if re.match(r"if \((i|count) |count =", line) else line for line in lines]


MUTATIONS = {drop: 3, drop_pair: 3, move: 6, repeat: 2, guard: 2, exit_early: 1, change_id: 1,
             change_id_everywhere: 2, change_pipe: 4, change_event: 2, change_scope: 2,
             change_offset: 5, change_trip_count: 2, change_limit: 3, change_limit_everywhere: 3,
             skip_step: 4}


def is_well_scoped(lines):
    local = {"i", *DECLARED.findall(" ".join(lines))}
    scopes = [set()]
    for line in lines:
        if line == "}":
            scopes.pop()
        elif line.endswith("{"):
            scopes.append(set())
        scopes[-1].update(DECLARED.findall(line))
        if not local.intersection(re.findall(r"\w+", line)) <= set().union(*scopes):
            return False
    return True


def mutate(random, setup, lines):
    """Returns the mutation's name, and `setup + lines` after it. Only limits change in `setup`."""
    while True:
        mutation, = random.choices(list(MUTATIONS), list(MUTATIONS.values()))
        fixed = [] if mutation in (change_limit, change_limit_everywhere) else setup
        old = (setup + lines)[len(fixed):]
        for index in random.sample(range(len(old)), len(old)):
            new = mutation(random, old, index)
            if new and new != old and is_well_scoped(fixed + new):
                return mutation.__name__, fixed + new
