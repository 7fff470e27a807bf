"""One end of a dora-rs hop. Arguments: send or receive, the size in bytes, and the count."""

import sys
import time

import numpy as np
import pyarrow
from dora import Node

role, size_bytes, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
node, payload, hops_s = Node(), np.ones(size_bytes, np.uint8), []
for event in node:
    if event["type"] != "INPUT":
        continue
    if role == "send":
        node.send_output("data", pyarrow.array(payload), {"sent_ns": time.perf_counter_ns()})
        if (count := count - 1) == 0:
            break
    else:
        event["value"].to_numpy()
        hops_s.append((time.perf_counter_ns() - event["metadata"]["sent_ns"]) / 1e9)
if hops_s:
    np.save("hops.npy", hops_s)
