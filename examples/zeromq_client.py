"""Prints gaze from `gazepipe run webcam --publish tcp://127.0.0.1:5577`. It needs only pyzmq and msgpack."""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5577")
socket.subscribe(b"gaze")
while True:
    point = msgpack.unpackb(socket.recv_multipart()[1])
    where = f"{point['x_px']:.0f} {point['y_px']:.0f}" if point["valid"] else point["status"]
    print(point["frame"], where, flush=True)
