"""Atomics, fences and spin loops, by the release and acquire patterns of PTX's memory model.

    data = 1;  fence;  flag = 1;        while (flag == 0) {}  fence;  x = data;

The first fence remembers what its thread knows. The write of the flag publishes that, the read
that sees it observes it, and the second fence makes it known. Each of the four must have a
scope that includes both threads.

A fault under one schedule is a fault. A clean run speaks for all schedules only if every read
of a flag must see the same writes in each. `Run.flags_fixed` says whether so.
"""

import operator

from access_log import READ, WRITE, Use
from kernel_ast import Rejected

TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt}


def _scope_of(style):
    return "block" if style.endswith("block") else "device"


class FlagRules:
    """The handlers of BlockMachine for words that threads share. An event has the style third."""

    def atomic(self, writes, scope):
        return Use(writes, "atomic", (self.number, scope))

    def audiences(self, style):
        """(level in a thread's `released` and `observed`, key in a word's `published`)"""
        return enumerate((self.number,) if _scope_of(style) == "block" else (self.number, None))

    def require_fixed(self, earlier, known):
        if earlier & known != earlier:
            self.run.flags_fixed = False

    def read_word(self, address):
        word = self.run.memory.word(address)
        if word.value is None or self.log.holds_data(address):
            raise Rejected("the oracle does not know a value that steers the kernel")
        return word

    def write_word(self, thread, address, value):
        """A plain store. If nothing orders it with a flag's other accesses, that is a race."""
        word = self.run.memory.word(address)
        word.previous, word.value, word.last_write = word.value, value, thread.epoch
        word.published = {}
        self.wake_waiters(word)

    def wake_waiters(self, word):
        for waiter in word.waiters:
            self.wake(waiter)
        word.waiters = []

    def touch_flag(self, thread, event, writes):
        use = self.atomic(writes, _scope_of(event[2]))
        is_volatile = event[2] == "volatile" and self.calls[event[0]].name != "count"
        if is_volatile and not (self.run.polls_volatile or self.run.lenient):
            use = WRITE if writes else READ
        self.touch(thread, event, use)

    def observe(self, thread, word, style):
        for level, key in self.audiences(style):
            seen = word.published.get(key, 0)
            if style.startswith("ordered"):
                thread.known |= seen
            else:
                thread.observed[level] |= seen

    def publish(self, thread, word, style, value):
        word.previous, word.value, word.last_write = word.value, value, thread.epoch
        released = [thread.release()] * 2 if style.startswith("ordered") else thread.released
        for level, key in self.audiences(style):
            word.published[key] = word.published.get(key, 0) | released[level]
        self.wake_waiters(word)

    def share_fences(self, threads):
        """The lenient reading, in which one thread's fence serves another's flag at a barrier."""
        for level in range(2):
            released = observed = 0
            for thread in threads:
                released |= thread.released[level]
                observed |= thread.observed[level]
            for thread in threads:
                thread.released[level], thread.observed[level] = released, observed

    def do_fence(self, thread, event):
        levels = [level for level, _ in self.audiences(event[1])]
        for level in levels:
            thread.known |= thread.observed[level]
        known = thread.release()
        for level in levels:
            thread.released[level] = known

    def do_atomic_add(self, thread, event, scope="device"):
        self.touch(thread, event, self.atomic(True, scope))
        self.run.memory.word(event[1]).value = None

    def do_atomic_add_block(self, thread, event):
        self.do_atomic_add(thread, event, "block")

    def do_raise(self, thread, event):
        _, address, style, value = event
        self.touch_flag(thread, event, writes=True)
        word = self.run.memory.word(address)
        self.require_fixed(word.stores | word.additions | word.observers, thread.known)
        word.stores |= thread.epoch
        # An exchange continues a release sequence, and a store ends it.
        if style.startswith("relaxed"):
            self.observe(thread, word, style)
        else:
            word.published = {}
        self.publish(thread, word, style, value)

    def do_count(self, thread, event):
        _, address, style = event
        self.touch_flag(thread, event, writes=True)
        word = self.read_word(address)
        self.require_fixed(word.stores | word.observers, thread.known)
        if self.run.uses_tickets:
            self.require_fixed(word.additions, thread.known)
        word.additions |= thread.epoch
        thread.result = word.value
        self.observe(thread, word, style)
        self.publish(thread, word, style, word.value + 1)

    def poll(self, thread, event):
        # `atomicAdd(flag, 0)` is a write by the letter.
        self.touch_flag(thread, event, event[2].startswith("relaxed") and not self.run.lenient)
        return self.read_word(event[1])

    def do_peek(self, thread, event):
        word = self.poll(thread, event)
        self.require_fixed(word.stores | word.additions, thread.known)
        word.observers |= thread.epoch
        thread.result = word.value
        self.observe(thread, word, event[2])

    def do_await(self, thread, event):
        """while (flag TEST target) {}"""
        _, _, style, test, target = event
        word, spins = self.poll(thread, event), TESTS[test]
        if spins(word.value, target):
            thread.retry = event
            word.waiters.append(thread)
            return True
        thread.retry = None
        if word.previous is None or not spins(word.previous, target):
            self.require_fixed(word.stores | word.additions, thread.known)
        word.observers |= thread.epoch
        self.observe(thread, word, style)
        return False
