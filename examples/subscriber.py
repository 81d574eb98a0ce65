"""Prints each reject and each change of state. It needs only pyzmq: python subscriber.py [ENDPOINT]"""

import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.subscribe(b"decision.reject")
socket.subscribe(b"status")
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5555")
state = None
while True:
    message = json.loads(socket.recv_multipart()[1]) if socket.poll(350) else {"state": "silent"}
    if "verdict" in message:
        print(f"eject fruit {message['seq']} in lane {message['lane']}: {message['reason']}")
    elif message["state"] != state:
        print(state := message["state"])
