"""An ezmsg hop between two processes. Arguments: the size in bytes, the count, and the period in seconds."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator

import ezmsg.core as ez
import numpy as np

SIZE_BYTES, COUNT, PERIOD_S = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
hops_s: list[float] = []


class Sender(ez.Unit):
    OUTPUT = ez.OutputStream(tuple)

    @ez.publisher(OUTPUT)
    async def send(self) -> AsyncIterator[object]:
        payload = np.ones(SIZE_BYTES, np.uint8)
        for _ in range(COUNT):
            await asyncio.sleep(PERIOD_S)
            yield self.OUTPUT, (time.perf_counter(), payload)


class Receiver(ez.Unit):
    INPUT = ez.InputStream(tuple)

    @ez.subscriber(INPUT, zero_copy=True)
    async def receive(self, message: tuple[float, object]) -> None:
        hops_s.append(time.perf_counter() - message[0])
        if len(hops_s) == COUNT:
            np.save("hops.npy", hops_s)
            raise ez.NormalTermination


if __name__ == "__main__":
    sender, receiver = Sender(), Receiver()
    ez.run(
        SENDER=sender,
        RECEIVER=receiver,
        connections=[(sender.OUTPUT, receiver.INPUT)],
        process_components=[sender, receiver],
    )
