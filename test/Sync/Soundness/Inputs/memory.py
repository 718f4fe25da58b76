"""One address space for all buffers and shared arrays, and the words whose values matter."""

from dataclasses import dataclass, field

from kernel_ast import BUFFER_BYTES, BUFFERS, ELEMENT_BYTES, POINTER, Rejected

# An address is the number of an allocation, followed by this many bits of offset.
OFFSET_BITS = 20
OFFSET_MASK = (1 << OFFSET_BITS) - 1


@dataclass
class Word:
    """A flag, counter, bound or pointer. All but `value` is about the current launch."""

    value: int | None
    previous: int | None = None
    # The epochs of its stores, of its additions, of its last write, and of the waits it ended.
    stores: int = 0
    additions: int = 0
    last_write: int = 0
    observers: int = 0
    # What an acquire learns, by the block that it must be in, or None for the whole device.
    published: dict = field(default_factory=dict)
    waiters: list = field(default_factory=list)


class Memory:
    def __init__(self):
        # The first allocation is where a null pointer points.
        self.names, self.sizes = ["null"], [0]
        self.buffers = {name: self.allocate(name, BUFFER_BYTES) for name in BUFFERS}
        self.words = {}

    def allocate(self, name, size):
        self.names.append(name)
        self.sizes.append(size)
        return len(self.sizes) - 1 << OFFSET_BITS

    def address(self, base, index, size, extent):
        offset = (base & OFFSET_MASK) + index * size
        if not 0 <= offset <= self.sizes[base >> OFFSET_BITS] - extent or offset % size:
            raise Rejected("out of bounds or misaligned")
        return base + index * size

    def name_of(self, address):
        return self.names[address >> OFFSET_BITS]

    def is_shared(self, address):
        return self.name_of(address) not in BUFFERS

    def describe(self, address):
        return f"byte {address & OFFSET_MASK} of {self.name_of(address)}"

    def word(self, address):
        """The host clears `flags` before the first launch. Other words start undefined."""
        if address not in self.words:
            self.words[address] = Word(0 if self.name_of(address) == "flags" else None)
        return self.words[address]

    def fill_table(self, pointers):
        for index, pointer in enumerate(pointers):
            self.word(self.buffers["rows"] + index * ELEMENT_BYTES[POINTER]).value = pointer

    def start_launch(self, clears_flags):
        self.words = {address: Word(word.value) for address, word in self.words.items()
                      if not (clears_flags and self.name_of(address) == "flags")}
