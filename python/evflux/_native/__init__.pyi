"""The C library. Each python/binding/topic_NAME.c is the module NAME, with its stub beside this."""

from typing import final

from typing_extensions import TypeAlias

version: str

@final
class Memory:
    """Owns memory of the library, for numpy.frombuffer."""

    def __buffer__(self, flags: int, /) -> memoryview: ...

Columns: TypeAlias = tuple[Memory | None, Memory | None, Memory | None, Memory | None]
TimeRange: TypeAlias = tuple[int, int] | None
