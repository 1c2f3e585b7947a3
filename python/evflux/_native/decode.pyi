from typing import NewType

from typing_extensions import Buffer

from evflux._native import Columns
from evflux._native.options import Config

Decoder = NewType("Decoder", object)

def create(options: Config, /) -> Decoder: ...
def push(decoder: Decoder, data: Buffer | None, /) -> tuple[Columns, bytes]: ...
